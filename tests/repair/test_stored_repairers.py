"""Never regenerate these files: they stand for the repairers that users have stored."""

import json

import pytest

from helpers import STORED
from nermend.core import sentences_of
from nermend.formats import read
from nermend.live import load_tagger
from nermend.repair import load, save


def entities(documents):
    return {(at, span) for at, s in enumerate(sentences_of(documents)) for span in s.spans}


def output_of(folder):
    text, repairer = read(STORED / "input.conll"), load(folder)
    return load_tagger(folder).tag(text) if repairer.tagger else repairer.apply(text).documents


@pytest.mark.parametrize(("version", "moved"), [(1, 2), (2, 1), (3, 0), (4, 0)])
def test_a_stored_repairer_still_makes_its_changes(version, moved, tmp_path):
    """Version 1 has one near tie between two types, and version 2 dropped a partly right entity."""
    folder = STORED / f"repairer-{version}"
    assert json.loads((folder / "repairer.json").read_text())["format_version"] == version
    wanted, found = entities(read(STORED / f"output-{version}.conll")), entities(output_of(folder))
    assert len(wanted ^ entities(read(STORED / "input.conll"))) > 10
    assert len(wanted ^ found) == moved
    save(load(folder), tmp_path / "again")
    assert entities(output_of(tmp_path / "again")) == found
