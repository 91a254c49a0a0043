"""Real corpora have their known sizes. These skip unless NERMEND_DATA names the data folder."""

import json
import re
import tarfile
from itertools import islice

import pytest

from nermend.core import sentences_of
from nermend.formats import Reading, read
from nermend.formats.corpus import Corpus

# Documents, sentences, tokens and names; None where the corpus does not fix them.
SIZES = {
    "conll2003/eng.train": (946, 14041, 203621, 23499),
    "conll2003/eng.testa": (216, 3250, 51362, 5942),
    "conll2003/eng.testb": (231, 3453, 46435, 5648),
    "conllpp": (231, 3453, 46435, 5702),
    "wikigold": (145, 1696, 39007, 3558),
    "wnut17/wnut17train.conll": (None, 3394, 62730, 1975),
    "wnut17/emerging.dev.conll": (None, 1009, 15733, 836),
    "wnut17/emerging.test.annotated": (None, 1287, 23394, 1079),
    "pd1998/train.conll.gz": (2012, 29306, 1192270, 32255),
    "pd1998/dev.conll.gz": (390, 5670, 230970, 6724),
    "pd1998/test.conll.gz": (332, 4285, 169659, 5734),
    "msra": (None, 3442, 172601, 6190),
    "resume/train.char.bmes": (None, 3821, 124099, 13440),
    "resume/dev.char.bmes": (None, 463, 13890, 1497),
    "resume/test.char.bmes": (None, 477, 15100, 1630),
    "weibo/weiboNER_2nd_conll.train": (None, 1350, 73778, 1895),
    "weibo/weiboNER_2nd_conll.dev": (None, 270, 14509, 389),
    "weibo/weiboNER_2nd_conll.test": (None, 270, 14842, 418),
    "conll04/conll04_train.json": (None, 922, 26525, 3377),
    "conll04/conll04_dev.json": (None, 231, 6993, 893),
    "conll04/conll04_test.json": (None, 288, 8336, 1079),
    "wikievents/dev.jsonl": (20, None, 12875, 2256),
    "wikievents/test.jsonl": (20, None, 14240, 2673),
    "uner_en": (316, 2077, 25097, 1088),
    "uner_zh": (None, 500, 12012, 763),
    "ieer": (94, None, None, 3385 + 795 + 858 - 1),  # one name is marked twice
    "crossner/ai": (None, 431, 12991, 1809),
    "crossner/literature": (None, 416, 16157, 2266),
    "germeval2014": (None, 2200, 41653, 2674 + 212),
}


def sizes_in(path):
    documents = read(path)
    found = list(sentences_of(documents))
    totals = sum(len(each.tokens) for each in found), sum(len(each.names) for each in found)
    return len(documents), len(found), *totals


@pytest.mark.parametrize("name", SIZES)
def test_sizes(data, name):
    found = zip(SIZES[name], sizes_in(data / name), strict=True)
    assert tuple(wanted and size for wanted, size in found) == SIZES[name]


def test_re3d(data):
    """Blank entities are no names, and two that differ only in their spacing are one."""
    rows = {
        kind: [
            json.loads(line)
            for path in data.glob(f"re3d/*/{kind}.json")
            for line in path.read_bytes().splitlines()
        ]
        for kind in ("documents", "entities")
    }
    texts = {each["_id"]: each["text"] for each in rows["documents"]}
    distinct = {
        (each["documentId"], each["begin"] + text.index(text.strip()), text.strip(), each["type"])
        for each in rows["entities"]
        if (text := texts[each["documentId"]][each["begin"] : each["end"]]).strip()
    }
    assert (len(rows["entities"]), len(distinct)) == (4838, 4834)
    assert sizes_in(data / "re3d")[::3] == (98, 4834)


@pytest.mark.parametrize(
    ("split", "documents", "entities"), [("Validation", 58, 11924), ("Testing", 84, 16811)]
)
def test_chinese_literature(data, tmp_path, split, documents, entities):
    """An entity that is marked twice counts once."""
    with tarfile.open(data / "zh_literature/dev_test.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "relation_extraction" / split
    marked = [
        (path, found[1], min(offsets), max(offsets))
        for path in folder.glob("*.ann")
        for found in re.finditer(r"(?m)^T\d+\t(\S+) ([\d ;]+)\t", path.read_text("utf-8"))
        for offsets in [list(map(int, re.split("[ ;]", found[2])))]
    ]
    assert len(marked) == entities
    assert sizes_in(folder)[::3] == (documents, len(set(marked)))


def test_a_day_of_the_peoples_daily_has_the_names_of_its_column_file(data):
    def names(path, **reading):
        sentences = (
            s for each in Corpus(path, Reading(**reading)).records() for s in each.sentences
        )
        return (("".join(s.words(name)), name.label) for s in sentences for name in s.names)

    day = list(names(data / "pd1998/19980101.txt", encoding="gbk"))
    assert day == list(islice(names(data / "pd1998/train.conll.gz"), 943))
