"""Words with their parts of speech, as in the People's Daily corpus. The text is invented."""

import pytest

from format_helpers import names_in, rewritten
from helpers import write
from nermend.core import InputError
from nermend.formats import read

DAY = (
    "20010203-01-001-001/m  林/nr  小雨/nr  王/nr  平/nr  访问/v  [青河/ns  大学/n]nt  。/w  \r\n"
    "20010203-01-001-002/m  [/w  １/２/m  ]/w  去/v  青河/ns  。/w  好/a  ！/w\r\n\r\n"
    "20010203-01-002-001/m  [一/m  号/q]nz  玛丽安娜/nrf  史密斯/nr\r\n"
)
NAMES = [
    *[("林 小雨", "PER"), ("王 平", "PER"), ("青河 大学", "ORG"), ("青河", "LOC")],
    *[("玛丽安娜", "PER"), ("史密斯", "PER")],
]


def test_names_articles_and_sentences(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(DAY.encode("gbk"))
    assert names_in(path, encoding="gbk") == NAMES
    first, second = read(path, encoding="gbk")
    assert (len(first.sentences), len(second.sentences)) == (3, 1)
    assert first.sentences[1].tokens[:3] == ("[", "１/２", "]")


def test_only_the_changed_names_are_written_anew(tmp_path):
    wanted = [*NAMES[:2], ("青河 大学", "LOC"), *NAMES[4:]]
    changed = DAY.replace("]nt", "]ns").replace("去/v  青河/ns", "去/v  青河/n")
    assert rewritten(write(tmp_path / "a.txt", DAY), wanted).read_bytes().decode() == changed
    with pytest.raises(InputError, match="only the types PER, LOC and ORG"):
        rewritten(tmp_path / "a.txt", [("访问", "EVENT")])


@pytest.mark.parametrize(
    ("line", "words"),
    [("[青河/ns 大学/n", "never closed"), ("大学/n]nt", "paired"), ("Ada/PERSON", "not a word")],
)
def test_refusals(tmp_path, line, words):
    with pytest.raises(InputError, match=f"a.txt:5: .*{words}"):
        read(write(tmp_path / "a.txt", DAY + line))
