"""Where the conlleval script, which is made for IOB tags, joins two entities into one."""

import pytest
from seqeval.scheme import BILOU, IOBES, Entities

from helpers import columns, write


@pytest.mark.parametrize(
    ("prefixes", "peer"), [("SSBEBE", IOBES), ("SBEBES", IOBES), ("UUBLBL", BILOU)]
)
def test_adjacent_entities_of_one_type_stay_apart(prefixes, peer, cli, tmp_path):
    tags = [f"{prefix}-PER" for prefix in prefixes]
    assert len(Entities([tags], peer).entities[0]) == 4
    gold = write(tmp_path / "gold", columns(tags))
    merged = write(tmp_path / "merged", columns(["B-PER", *["I-PER"] * 5]))
    report = cli("score", gold, merged, "--table", "conlleval").out
    assert "with 4 phrases; found: 1 phrases; correct: 0." in report
