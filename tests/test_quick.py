"""Scoring column files as arrays gives what the full readers give."""

import random

import pytest

from helpers import LABELS, write
from nermend.core import InputError
from nermend.formats.rows import scanning
from nermend.scoring import files, quick, score_files

WORDS = ["a", "#", "#tag", "北京", "seven77", "eight888", "long" * 5, "long" * 5 + "er", "O", '"']
NOISE = ["\n", " ", "\t", "\r", "x", "#", "\ufeff", "\u00a0", "\x0c", "-DOCSTART- O\n", ""]


def random_files(rng):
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
        gold += ["# id = 1"] * (rng.random() < 0.1)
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


def mutated(rng, text):
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(NOISE) + text[at + rng.randrange(2) :]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_arrays_agree_with_rows(is_damaged, tmp_path, monkeypatch):
    quick_score, answers = quick.quick_score, []

    def watched(*arguments):
        answers.append(quick_score(*arguments))
        return answers[-1]

    def result(paths, options, as_arrays):
        monkeypatch.setattr(files, "_is_long_rows", lambda _: as_arrays)
        try:
            return score_files(*paths, **options)
        except InputError as error:
            return str(error)

    monkeypatch.setattr(quick, "quick_score", watched)
    monkeypatch.setattr(scanning, "_PIECE", 60)
    monkeypatch.setattr("nermend.formats.files.File.chunks", in_small_chunks)
    for seed in range(150):
        rng = random.Random(seed)
        texts = random_files(rng)
        if is_damaged:
            texts[at] = mutated(rng, texts[at := rng.randrange(len(texts))])
        paths = [write(tmp_path / str(at), text) for at, text in enumerate(texts)]
        options = {
            "level": rng.choice(["name", "token"]),
            "typed": rng.random() < 0.7,
            "strict": rng.random() < 0.3,
            "align": rng.choice(["tokens", "position"]),
            "map": rng.choice([None, None, {"PER": "LOC"}, {"LOC": None}]),
        }
        assert result(paths, options, True) == result(paths, options, False), seed
    assert sum(answer is not None for answer in answers) > (20 if is_damaged else 130)


def in_small_chunks(file, encoding):
    text = file.text(encoding)
    return (text[at : at + 100] for at in range(0, len(text), 100))
