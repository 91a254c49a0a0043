"""What holds for every format: round trips, files as editors save them, and damaged files."""

import gzip
import json
import random
import re
import zlib
from contextlib import suppress
from importlib.util import find_spec
from itertools import accumulate

import pytest
from test_annotations import ANN, ENTITIES, LINKS_2005, SGM, TEXT, apf
from test_json import STYLES
from test_sgml import MUC6

from format_helpers import edited
from helpers import ROOT, write
from nermend.core import InputError, Span, sentences_of
from nermend.formats import Reading, convert, read
from nermend.formats.corpus import Corpus
from nermend.formats.records import Content
from nermend.formats.registry import ENTRIES
from nermend.formats.source import FileRole
from nermend.scoring import score_files

FORMATS = {
    entry.name: entry
    for entry in ENTRIES
    if entry.format.write and (entry.name != "docbin" or find_spec("spacy"))
}
TEXT_ONLY = {
    "table",
    "label-studio-predictions",
    "hf-pipeline",
    "doccano",
    "label-studio",
    "brat",
    "apf",
    "muc",
    "ieer",
}
"""These keep the characters of names, and not the tokens."""
TYPES = ("PER", "LOC", "ORG")
WORDS = [
    "Ada",
    "Finch",
    "left",
    "Oslo",
    "the",
    "of",
    "北",
    "京",
    "江泽民",
    "Zoë",
    "🎉",
    "1,000",
    "AT&T",
    "<b>",
    ";",
    ",",
    ".",
    '"',
    "'",
    "#",
    "O",
    "7",
    "_",
    "a/b",
]
AWKWARD = [
    *("", " ", "\t", "\n", "\r", "a b", " a", "\xa0", "\u3000", "\u2028", "\x85", "\x1c", "\ufeff"),
    *("-DOCSTART-", "B-PER", "&amp;", "[", "[a", "]nt", "=1+1", "'=1", "NA", "\\", "|", "e\u0301"),
]


def file_name(name):
    return "a" + (FORMATS[name].endings or [f".{name}" if name == "tsv" else ".txt"])[0]


def random_names(rng, size, *, may_nest):
    names, at = [], 0
    while at < size:
        end = min(size, at + rng.randint(1, 3))
        if rng.random() < 0.5:
            names.append(Span(at, end, rng.choice(TYPES)))
            if may_nest and end - at > 1 and rng.random() < 0.5:
                names.append(Span(end - 1, end, rng.choice(TYPES)))
        at = end
    return names


def random_file(folder, name, seed, words=WORDS):
    """A source with all that the format holds, and a file in the format made from it."""
    rng, holds, lines = random.Random(seed), FORMATS[name].format.holds, []
    for number in range(rng.randint(2, 5)):
        tokens = rng.choices(words, k=rng.randint(3, 7))
        names = random_names(rng, len(tokens), may_nest=Content.NESTED in holds)
        names = names or [Span(0, 1, "PER")]
        record = {"tokens": tokens}
        record["entities"] = [{"start": n.start, "end": n.end, "type": n.label} for n in names]
        more = {
            Content.DOCUMENTS: {"document": number // 2},
            Content.COLUMNS: {"pos": rng.choices(["NOUN", "VERB", "X"], k=len(tokens))},
            Content.FIELDS: {"source": f"page {number}"},
        }
        for content in holds & more.keys():
            record |= more[content]
        lines.append(json.dumps(record, sort_keys=True))
    source = write(folder / "source.jsonl", "\n".join(lines))
    convert(source, folder / file_name(name), to=name)
    return source, folder / file_name(name)


def by_character(path):
    """The text and the names, without white space, and where each document starts."""
    text, names, starts = "", set(), []
    for document in read(path):
        starts.append(len(text))
        for sentence in document.sentences:
            words = [re.sub(r"[\s\ufeff]", "", token) for token in sentence.tokens]
            edges = list(accumulate(map(len, words), initial=len(text)))
            names |= {(edges[name.start], edges[name.end], name.label) for name in sentence.names}
            text += "".join(words)
    return text, names, starts


def values_in(path):
    records = [each for each in Corpus(path, Reading(), FileRole.ANY).records() if each.sentences]
    columns = [[list(values) for values in each.columns.values()] for each in records]
    return columns, [each.fields.get("source") for each in records]


def check_round_trip(source, path, name):
    assert by_character(path) == by_character(source)
    if name == "peoples-daily":  # its lines are paragraphs
        assert [t for s in sentences_of(read(path)) for t in s.tokens] == [
            t for s in sentences_of(read(source)) for t in s.tokens
        ]
    elif name not in TEXT_ONLY:
        assert read(path) == read(source)
    (columns, fields), (given_columns, given_fields) = values_in(path), values_in(source)
    if Content.COLUMNS in FORMATS[name].format.holds:
        assert all(own in row for row, (own,) in zip(columns, given_columns, strict=True))
    if Content.FIELDS in FORMATS[name].format.holds:
        assert fields == given_fields


def round_trip(folder, name, seed):
    source, path = random_file(folder, name, seed)
    check_round_trip(source, path, name)
    counts = score_files(source, path).score.overall
    assert counts.gold == counts.predicted == counts.correct > 0
    convert(path, copy := path.with_name(f"copy-{path.name}"))
    assert copy.read_bytes() == path.read_bytes()


def awkward_round_trip(folder, name, seed):
    """Whether the format could hold it."""
    try:
        files = random_file(folder, name, seed, [*WORDS[:6], random.Random(seed).choice(AWKWARD)])
    except InputError:
        return False
    if name in ("prodigy", "spacy-json"):  # a line break is spacing to them
        assert by_character(files[1]) == by_character(files[0])
    else:
        check_round_trip(*files, name)
    return True


def edit(folder, name, seed):
    rng, (_, path), wanted = random.Random(seed), random_file(folder, name, seed), []
    may_nest = Content.NESTED in FORMATS[name].format.holds

    def change(sentence):
        names = random_names(rng, len(sentence.tokens), may_nest=may_nest)
        names = sentence.names if rng.random() < 0.3 else sorted(names)
        wanted.extend(("".join(sentence.words(each)), each.label) for each in names)
        return names

    output = edited(path, change)
    found = [("".join(s.words(n)), n.label) for s in sentences_of(read(output)) for n in s.names]
    assert found == wanted
    assert by_character(output)[::2] == by_character(path)[::2]
    assert values_in(output)[1] == values_in(path)[1]


@pytest.mark.parametrize("name", FORMATS)
def test_round_trips_and_edits(tmp_path, name):
    for seed in range(6):
        round_trip(tmp_path, name, seed)
        edit(tmp_path, name, seed)


@pytest.mark.parametrize("name", FORMATS)
def test_an_awkward_token_is_kept_or_refused(tmp_path, name):
    assert any([awkward_round_trip(tmp_path, name, seed) for seed in range(15)])  # noqa: C419


def test_the_manual_says_what_each_holds():
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    shown = Content.NESTED, Content.DOCUMENTS, Content.COLUMNS, Content.FIELDS
    for name, entry in FORMATS.items():
        row = re.search(rf"(?m)^\|[^|]* `{name}`.*", page)[0].split("|")[3:-1]
        held = [name not in TEXT_ONLY, *(each in entry.format.holds for each in shown)]
        assert [cell.strip() == "yes" for cell in row] == held, name


SAVES = {
    "Notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last line end": lambda text: text.rstrip("\n"),
    "blank lines at the end": lambda text: text + "\n \n\n",
    "old Mac": lambda text: text.replace("\n", "\r"),
}


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"docbin"}))
def test_files_as_editors_save_them(tmp_path, name):
    source, path = random_file(tmp_path, name, 3)
    clean = read(path)
    texts = {each: each.read_bytes().decode() for each in tmp_path.iterdir() if each != source}
    for how, saved in SAVES.items():
        for each, text in texts.items():
            write(each, saved(text))
        assert read(path) == clean, how
        convert(path, copy := path.with_name(f"copy-{path.name}"))
        assert copy.read_bytes() == path.read_bytes(), how
    zipped = path.with_name(f"a{path.name[1:].upper()}.gz")
    zipped.write_bytes(gzip.compress(path.read_bytes()))
    assert read(zipped) == clean
    if not FORMATS[name].format.encoding:
        for each, text in texts.items():
            each.write_bytes(text.encode("utf-16"))
        assert read(path, encoding="utf-16") == clean


SAMPLES = {
    **{style: {"a.jsonl": f"{json.dumps(record)}\n" * 2} for style, record in STYLES.items()},
    "brat with links": {"a.ann": ANN, "a.txt": TEXT},
    "ACE": {"a.apf.xml": apf(*ENTITIES, LINKS_2005), "a.sgm": SGM},
    "MUC-6": {"a.sgm": MUC6},
    "People's Daily": {
        "a.txt": "19980101-01-001-001/m  江/nr  泽民/nr  [中国/ns  政府/n]nt  。/w\n"
    },
    "Baleen": {
        "documents.json": '{"_id": "a", "text": "Ada left.", "sentenceCount": 1}\n',
        "entities.json": '{"_id": "b", "documentId": "a", "begin": 0, "end": 3, "type": "PER"}\n',
    },
}
_VALUES = [None, True, -1, 0, 3, 10**30, 1.5, "", " ", "O", "x", [], [[]], [0], ["x"], {}, {"a": 1}]
_PIECES = [*AWKWARD, *'\0<>"{}[],:;/#-0', "9" * 5000, "-1", "</ENAMEX>", "\\ud800", "\n\n"]


def mutated_value(rng, value):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(_VALUES)
    key, value = (
        rng.choice(list(value if isinstance(value, dict) else range(len(value)))),
        value.copy(),
    )
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = mutated_value(rng, value[key])
    return value


def mutated(rng, data):
    if rng.random() < 0.7:
        with suppress(ValueError):
            first, rest = data.split(b"\n", 1) if data.startswith(b"{") else (data, b"")
            return json.dumps(mutated_value(rng, json.loads(first))).encode() + b"\n" + rest
    unit = rng.choice([rb"(?s).", rb"\w+|\W", rb".*\n|.+"])
    parts = re.findall(unit, data)
    for _ in range(rng.randint(1, 3)):
        at, piece = rng.randrange(len(parts)), rng.choice(_PIECES).encode()
        changes = b"", parts[at] * 2, rng.choice(parts), piece, parts[at] + piece, rng.randbytes(1)
        parts[at] = rng.choice(changes)
    return b"".join(parts[: rng.randrange(len(parts))] if rng.random() < 0.1 else parts)


def sample_files(folder, name):
    """The file to read comes first."""
    if name in SAMPLES:
        return {folder / file: text.encode() for file, text in SAMPLES[name].items()}
    source, path = random_file(folder, name, 1)
    return {each: each.read_bytes() for each in (path, *folder.iterdir()) if each != source}


def mutation(files, seed):
    """Whether the damaged file was read. Anything but an ``InputError`` fails the test."""
    rng, path = random.Random(seed), next(iter(files))
    victim, target = rng.choice([path, *files]), rng.choice(sorted(FORMATS.keys() - {"docbin"}))
    for each, data in files.items():
        if each == victim and each.suffix == ".spacy":
            data = zlib.compress(mutated(rng, zlib.decompress(data)))
        each.write_bytes(mutated(rng, data) if each == victim and each.suffix != ".spacy" else data)
    try:
        read(path)
    except InputError as error:
        assert error.path, error
        return False
    with suppress(InputError):
        assert score_files(path, path).score.overall.f1 in (0, 1)
    with suppress(InputError):
        edited(path, lambda each: random_names(rng, len(each.tokens), may_nest=False))
    with suppress(InputError):
        convert(path, path.parent / "out" / file_name(target), to=target, drop=["all"])
    return True


@pytest.mark.parametrize("name", [*FORMATS, *SAMPLES])
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    files = sample_files(tmp_path, name)
    assert not all([mutation(files, seed) for seed in range(20)])  # noqa: C419


DEEP = 20_000
NESTINGS = {
    "a.json": {"a.json": '{"text": "a", "x": ' + "[" * DEEP + "]" * DEEP + "}"},
    "a.jsonl": {
        "a.jsonl": json.dumps({"text": "a " * 999, "label": [[0, n + 1, "X"] for n in range(999)]})
    },
    "a.sgm": {"a.sgm": '<ENAMEX TYPE="X">' * DEEP + "a" + "</ENAMEX>" * DEEP},
    "a.ann": {"a.ann": "".join(f"T{n}\tX{n} 0 1\ta\n" for n in range(999)), "a.txt": "a"},
}


@pytest.mark.parametrize("name", NESTINGS)
def test_deep_nesting_is_refused(tmp_path, name):
    for file, text in NESTINGS[name].items():
        write(tmp_path / file, text)
    with pytest.raises(InputError, match=f"{name}:1: .*100 deep"):
        read(tmp_path / name)


ONE_OF_EACH = {"csv", "prodigy", "label-studio", "docbin", "brat", "apf", "muc", "peoples-daily"}


@pytest.mark.parametrize("name", sorted(FORMATS.keys() & ONE_OF_EACH))
def test_the_commands_read_it(cli, news, tmp_path, name):
    gold, given = (
        write(tmp_path / "gold.conll", news.new_gold[:3]),
        write(tmp_path / "pred.conll", news.new[:3]),
    )
    path = file_name(name)
    lost = [] if Content.DOCUMENTS in FORMATS[name].format.holds else ["--drop", "documents"]
    assert cli("convert", given, path, "--to", name, *lost).status == 0
    before = cli("score", gold, given, "--json").json["overall"]
    assert cli("analyze", gold, path, "--json").json["overall"] == before
    repaired = cli("repair", "apply", news.repairer, path, "-o", f"new-{path}")
    assert repaired.status == 0, repaired.err
    after = cli("score", gold, f"new-{path}", "--json").json["overall"]
    assert after["correct"] > before["correct"]
    tagged = cli("tag", "py:format_helpers:no_names", path, "-o", f"bare-{path}", "--to", name)
    assert tagged.status == 0, tagged.err
    assert cli("score", gold, f"bare-{path}", "--json").json["overall"]["predicted"] == 0
