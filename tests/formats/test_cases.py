import json
import re

import pytest

from helpers import ROOT

CASES = sorted(ROOT.glob("tests/cases/*/case.json"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.parent.name)
def test_case(path, cli, monkeypatch):
    case = json.loads(path.read_text("utf-8"))
    if any(argument.endswith(".parquet") for argument in case["args"]):
        pytest.importorskip("pyarrow")
    monkeypatch.chdir(path.parent)
    run = cli("score", *case["args"], "--json")
    if "expect" in case and (run.status == 0 or "refuse" not in case):
        assert {key: run.json["overall"][key] for key in case["expect"]} == case["expect"]
    else:
        run.assert_refused()
        assert all(re.search(pattern, run.err, re.IGNORECASE) for pattern in case["refuse"])
