"""Take the README's picture of the demo's page: python docs/screenshot.py PAGE.html OUT.png"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDTH = 1180

page_path, picture = sys.argv[1:]
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
    page.goto(Path(page_path).resolve().as_uri())
    card = page.locator("#errors .card").first.bounding_box()
    top = {"x": 0, "y": 0, "width": WIDTH, "height": card["y"] + card["height"] + 12}
    page.screenshot(path=picture, full_page=True, clip=top)
