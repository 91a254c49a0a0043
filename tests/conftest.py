import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from helpers import first_choices, write
from nermend.cli.app import main
from nermend.demo import load_sample, run_demo
from nermend.formats import Scheme
from nermend.repair import fit, save
from nermend.taggers.hmm import train_hmm


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def assert_refused(self, *parts):
        """Exit status 2, no result, and one message that holds every part."""
        assert (self.status, self.out) == (2, "")
        assert len(self.err.splitlines()) == 1, self.err
        for part in parts:
            assert part in self.err


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the program in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("NERMEND_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set NERMEND_DATA to the data folder")
    return Path(folder)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return run_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def news(tmp_path_factory):
    """The demo's tagger, a repairer fitted on 45 of its articles, and 30 new ones."""
    train, gold = load_sample("train"), load_sample("test")
    hmm = train_hmm(train)
    predicted = first_choices(hmm.tag(gold))
    fitted = fit(gold[:45], predicted[:45], train=train, scheme=Scheme.BIO)
    folder = tmp_path_factory.mktemp("news")
    save(fitted.repairer, folder / "repairer")
    return SimpleNamespace(
        hmm=hmm,
        train=train,
        gold=gold[:45],
        predicted=predicted[:45],
        fit=fitted,
        repairer=folder / "repairer",
        new_gold=gold[45:],
        new=predicted[45:],
        new_file=write(folder / "new.conll", predicted[45:]),
    )


@pytest.fixture(scope="module")
def browser():
    """For a module only: Playwright's event loop would be in the way of Dask's."""
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a page in Chromium, and fail if it logs an error or asks for anything but itself."""
    page, events, opened = browser.new_page(), [], set()
    page.on("request", lambda request: events.append(request.url))
    for name in ("pageerror", "console"):
        page.on(name, lambda event: events.append(event))
    page.on("dialog", lambda box: box.accept() if box.type == "confirm" else events.append(box))

    def go(path):
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield go
    page.close()
    assert set(events) == opened
