"""The report's page for one and ten times eng.testb: its size, and how fast Chromium answers."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from common import arguments, conll_pair, cost_of, print_table
from nermend.formats.columns.writing import as_columns

VIEWS = {
    "filter": "class=boundary&gold=ORG",
    "search": "q=said&in=sentences",
    "group": "group=string",
    "document": "class=errors&sentence=",
    "review": "class=errors&suspect=1",
}
_RUNS = 5
_SHOW = """(view) => {
    history.replaceState(null, "", `#names?${view}`);
    dispatchEvent(new HashChangeEvent("hashchange"));
    return new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
}"""


def timings(page: Page, path: Path) -> Iterator[float]:
    """Milliseconds of the page's main thread: to open, and the median to draw each view."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clock() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(each["value"] for each in metrics if each["name"] == "ThreadTime")

    def shown(view: str) -> float:
        page.evaluate(_SHOW, "class=errors")
        start = clock()
        page.evaluate(_SHOW, view)
        return clock() - start

    page.goto(path.as_uri(), timeout=0)
    yield clock()
    sentence = page.locator(".open").first.get_attribute("href").rpartition("=")[2]
    for view in VIEWS.values():
        yield median(shown(view + sentence * view.endswith("=")) for _ in range(_RUNS))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--times", type=int, action="append", help="default: 1 and 10")
    options = parser.parse_args()
    pair = conll_pair(options.data, options.data / "system_outputs/conll2003/florian", "eng.testb")
    tokens = sum(len(s.tokens) for document in pair.gold for s in document.sentences)
    rows = []
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        gold, predicted, path = (Path(scratch, name) for name in ("gold", "pred", "page.html"))
        for times in options.times or (1, 10):
            gold.write_text(as_columns(pair.gold * times), "utf-8")
            predicted.write_text(as_columns(pair.predicted * times), "utf-8")
            cost = cost_of("-m", "nermend", "report", gold, predicted, "-o", path)
            page = browser.new_page()
            figures = [f"{x:.0f}" for x in (cost.cpu_seconds, cost.megabytes, *timings(page, path))]
            held = "a sample" if page.locator("#sample").count() else "all"
            rows.append((f"{tokens * times:,}", f"{path.stat().st_size / 1e6:.1f}", held, *figures))
            page.close()
    timed = (f"{name} ms" for name in ("open", *VIEWS))
    print_table(("tokens", "page MB", "documents", "CPU seconds", "peak MB", *timed), rows)


if __name__ == "__main__":
    main()
