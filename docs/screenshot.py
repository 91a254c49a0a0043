"""Take the README's picture of the demo's page: python docs/screenshot.py PAGE.html OUT.png"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

page_path, picture = sys.argv[1:]
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1240, "height": 1560})
    page.goto(Path(page_path).resolve().as_uri())
    page.screenshot(path=picture)
