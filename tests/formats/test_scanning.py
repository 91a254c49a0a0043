"""Scanning files in batches gives what the full readers give."""

import json
import random
from contextlib import nullcontext
from dataclasses import astuple
from itertools import accumulate

import pytest

import nermend
from helpers import LABELS, STORED, write
from nermend.analysis import analyze_files
from nermend.core import InputError, sentences_of
from nermend.core.workers import HERE, pool_of
from nermend.formats import batches, convert, corpus
from nermend.formats.files import File
from nermend.formats.json import layers, scanning
from nermend.scoring import read_pair, score_files

WORDS = ["a", "#", "#tag", "北京", "seven77", "eight888", "long" * 5, "long" * 5 + "er", "O", '"']
NOISE = ["\n", " ", "\t", "\r", "x", "#", "\ufeff", "\u00a0", "\x0c", "-DOCSTART- O\n", ""]


def random_columns(rng):
    """The texts of a gold and a prediction, or of one file that holds both."""
    form, gap = (
        rng.choice(["two", "two", "one", "bare", "counted", "pasted"]),
        rng.choice([" ", "\t", "  "]),
    )
    prefixes = [rng.choice(["I", "BI", "BIES", "BILU", "BMES"]) for _ in range(2)]
    tags = [["O"] * 6 + [f"{p}-{label}" for p in each for label in LABELS] for each in prefixes]
    gold, predicted, marks_both = [], [], rng.random() < 0.5
    for _ in range(rng.randint(1, 25)):
        if rng.random() < 0.2:
            gold += ["-DOCSTART- O", ""]
            predicted += ["O" if form == "bare" else "-DOCSTART- O", ""] * marks_both
        gold += [rng.choice(["# id = 1", "# newdoc", "# a remark"])] * (rng.random() < 0.1)
        for at in range(rng.randint(1, 7)):
            word, (wanted, given) = rng.choice(WORDS), map(rng.choice, tags)
            given = wanted if wanted in tags[1] and rng.random() < 0.6 else given
            rows = {"one": [word, wanted, given], "counted": [str(at + 1), word, wanted, "NN"]}
            rows["pasted"] = [word, f"{wanted}\t{given}"]
            gold.append(gap.join(rows.get(form, [word, wanted])))
            predicted.append(given if form == "bare" else f"{word} {given}")
        gold.append("")
        predicted += [""] * rng.randint(1, 2)
    texts = [rng.choice(["\n", "\r\n"]).join(lines) for lines in (gold, predicted)]
    return texts[: 1 if form in ("one", "pasted") else 2]


TEXT_WORDS = ["Ada", "left", "Oslo", ".", "U.S.", "n't", "北京", "e\u0301", "é", "a\u200bb", "x:y"]
RARE_WORDS = ["😀", "\r\n", "\u00a0", '"', "\x00"]
RARE_VALUES = [
    None,
    "",
    [],
    {},
    "B-PER",
    3,
    -1,
    2.5,
    ["O"],
    [[0, 1, "PER"]],
    {"start": 0},
    "ignore",
]
STYLES = {
    "triples": lambda a, b, label, quote: [a, b, label],
    "plain": lambda a, b, label, quote: {"start": a, "end": b, "label": label},
    "quoted": lambda a, b, label, quote: {"type": label, "begin": a, "end": b, "mention": quote},
    "pipeline": lambda a, b, label, quote: (
        {"entity_group": label, "score": 1 / b, "word": quote.lower(), "start": a, "end": b}
    ),
}


def random_json(rng):
    """Two JSON files with the same text, each with tags or with character spans."""
    words = TEXT_WORDS + rng.sample(RARE_WORDS, rng.choice([0, 0, 1]))
    sentences = [rng.choices(words, k=rng.randint(1, 7)) for _ in range(rng.randint(8, 30))]
    return [json_lines(rng, sentences, rng.choice(["tags", "tags", *STYLES])) for _ in range(2)]


def json_lines(rng, sentences, style):
    has_text, has_ids, has_meta = (rng.random() < 0.4 for _ in range(3))
    tags, records = ["O"] * 4 + [f"{p}-{label}" for p in "BI" for label in LABELS], []
    for number, tokens in enumerate(sentences):
        record = {"doc_id": number // 4} if has_ids else {}
        record |= {"meta": {"source": "wire", "rank": number}} if has_meta else {}
        text = " ".join(tokens)
        if style == "tags":
            record |= {"tokens": tokens, "ner_tags": rng.choices(tags, k=len(tokens))}
            record |= {"text": text} if has_text else {}
        else:
            edges = [at for at, each in enumerate(text) if each.isalpha()]
            pairs = (
                sorted(rng.choices(edges, k=2)) for _ in range(rng.randrange(3) if edges else 0)
            )
            spans = [STYLES[style](a, b + 1, rng.choice(LABELS), text[a : b + 1]) for a, b in pairs]
            record |= {"text": text, "entities": spans}
        records.append(record)
    if rng.random() < 0.3:  # one late record, or one of its entities, is unlike the others
        odd = rng.choice(records[-4:])
        odd = rng.choice([odd, *(e for e in odd.get("entities", ()) if isinstance(e, dict))])
        odd[rng.choice([*odd, "pred_tags", "answer", "score"])] = rng.choice(RARE_VALUES)
    is_escaped, end = rng.random() < 0.5, rng.choice(["\n", "\r\n", "\n\n"])
    if rng.random() < 0.2:
        return json.dumps(records, ensure_ascii=is_escaped, indent=rng.choice([None, 1]))
    return "".join(json.dumps(record, ensure_ascii=is_escaped) + end for record in records)


def random_nbest(rng):
    """Two N-best files without candidates, whose entities may nest."""
    sentences = [rng.choices(TEXT_WORDS, k=rng.randint(0, 7)) for _ in range(rng.randint(8, 30))]

    def line(tokens):
        ends = list(accumulate(len(token) + 1 for token in tokens))
        pairs = (sorted(rng.choices(range(len(ends)), k=2)) for _ in tokens[: rng.randrange(3)])
        record = {"format_version": 1, "document": None, "start": 0, "text": " ".join(tokens)}
        record["entities"] = [
            {"label": rng.choice(LABELS), "token_start": a, "token_end": b + 1, "score": 0.5}
            for a, b in pairs
        ]
        offsets = [[end - len(t) - 1, end - 1] for t, end in zip(tokens, ends, strict=True)]
        return record | {"tokens": tokens, "offsets": offsets, "margin": None, "candidates": []}

    end = rng.choice(["\n", "\n\n"])
    return ["".join(json.dumps(line(each)) + end for each in sentences) for _ in range(2)]


def mutated(rng, text):
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(NOISE) + text[at + rng.randrange(2) :]


def in_small_chunks(file, encoding):
    text = file.text(encoding)
    return (text[at : at + 100] for at in range(0, len(text), 100))


@pytest.fixture
def both_ways(monkeypatch):
    """Runs a job with the scanners and without. ``scanned`` says whether each run used a batch."""
    monkeypatch.setattr(batches, "PIECE", 60)
    monkeypatch.setattr(File, "chunks", in_small_chunks)
    monkeypatch.setattr(layers, "_SAMPLE", 2)
    monkeypatch.setattr(scanning, "_FIRSTS", (4, 8))
    parts = corpus._parts

    def watched(source, entry, detail, pool):
        for part in parts(source, entry, detail, pool):
            run.scanned[-1] |= isinstance(part, batches.Batch)
            yield part

    def outcome(job, small):
        monkeypatch.setattr(corpus, "SMALL_FILE", small)
        try:
            return job()
        except InputError as error:
            return str(error)

    def run(job):
        run.scanned.append(False)
        return outcome(job, 0), outcome(job, 2**30)

    run.scanned = []
    monkeypatch.setattr(corpus, "_parts", watched)
    return run


def spelt_out(pair):
    """Also what sentences leave out when they are compared."""
    sides = pair.gold, pair.predicted
    shapes = [(len(each.sentences), each.is_run) for side in sides for each in side]
    return pair, shapes, [astuple(each) for side in sides for each in sentences_of(side)]


SEEDS = 100


@pytest.mark.parametrize("is_damaged", [False, True])
@pytest.mark.parametrize(
    ("files", "ending"), [(random_columns, ""), (random_json, ".jsonl"), (random_nbest, ".jsonl")]
)
def test_batches_agree_with_records(files, ending, is_damaged, both_ways, tmp_path):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        texts = files(rng)
        if is_damaged:
            texts[at] = mutated(rng, texts[at := rng.randrange(len(texts))])
        paths = [write(tmp_path / f"{at}{ending}", text) for at, text in enumerate(texts)]
        level = rng.choice(["name", "name", "token", "character"])
        options = {
            "typed": rng.random() < 0.7,
            "strict": rng.random() < 0.3,
            "align": rng.choice(["tokens", "tokens", "position"]),
            "map": rng.choice([None, None, {"PER": "LOC"}, {"LOC": None}]),
        }

        def converted(paths=paths, rules=options["map"]):
            output = tmp_path / "out.jsonl"
            return convert(paths[0], output, map=rules), output.read_bytes()

        for job in (
            lambda: score_files(*paths, level=level, **options),  # noqa: B023
            lambda: spelt_out(read_pair(*paths, **options)),  # noqa: B023
            *[converted] * (not ending),
        ):
            scanned, read = both_ways(job)
            assert scanned == read, seed
    assert sum(both_ways.scanned) > len(both_ways.scanned) / (6 if files is random_nbest else 3)


def test_a_key_that_comes_twice_in_a_late_record_is_refused(both_ways, tmp_path):
    line = '{"tokens": ["Ada"], "ner_tags": ["B-PER"]}\n'
    path = write(tmp_path / "a.jsonl", line * 20 + line.replace("}", ', "ner_tags": ["O"]}'))
    scanned, read = both_ways(lambda: score_files(path, path))
    assert scanned == read
    assert "a.jsonl:21" in read


@pytest.mark.parametrize("to", ["columns", "hf-dataset", "hf-pipeline"])
def test_workers_scan_to_the_same_bytes(to, monkeypatch, tmp_path):
    monkeypatch.setattr(corpus, "SMALL_FILE", 0)
    monkeypatch.setattr(batches, "PIECE", 1000)
    monkeypatch.setattr(File, "chunks", in_small_chunks)
    gold, out = STORED / "output-1.conll", tmp_path / "out.jsonl"
    predicted = tmp_path / ("a.conll" if to == "columns" else "a.jsonl")
    convert(STORED / "input.conll", predicted, to=to)
    if to == "hf-pipeline":  # these limit their keys' values, and not only their types
        text = predicted.read_text("utf-8").replace('"word"', '"score": 0.5, "word"')
        write(predicted, text.replace('"text"', '"Comments": [], "text"'))
    with pool_of(2) as pool:
        results = []
        for each in (HERE, pool):
            for module in ("scoring.files", "analysis.analyzer", "formats.converting"):
                monkeypatch.setattr(f"nermend.{module}.pool_of", lambda *_, p=each: nullcontext(p))
            convert(predicted, out, to="nbest")
            found = score_files(gold, predicted), analyze_files(gold, predicted)
            results.append([out.read_bytes(), *(each.to_dict() for each in found)])
    assert results[0] == results[1]


@pytest.mark.parametrize("seed", range(10))
def test_long_lists_of_tags_score_as_short_ones_do(seed):
    rng = random.Random(seed)
    prefixes = rng.choice(["I", "BI", "BIES", "BILU", "BMES"])
    tags = ["O"] * 6 + [f"{prefix}-{label}" for prefix in prefixes for label in LABELS]
    sizes = [rng.randrange(6) for _ in range(80)]
    sides = [[rng.choices(tags, k=size) for size in sizes] for _ in range(2)]
    options = {"level": rng.choice(["name", "token"]), "typed": seed % 3 > 0, "strict": seed % 2}
    tokens = [["a"] * size for size in sizes]  # with these, it reads a sentence at a time
    assert nermend.score(*sides, **options) == nermend.score(*sides, tokens=tokens, **options)
