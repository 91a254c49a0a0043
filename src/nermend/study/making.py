"""Making a study: the pages for people, and the key that stays with its maker."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, Unpack

from nermend.core import Document, InputError
from nermend.core.display import counted, excerpt, stretch
from nermend.core.errors import located, quoted
from nermend.core.outputs import StrPath, check_folder, write_files
from nermend.core.text import labels_of, paired
from nermend.explain.tokens import OUTSIDE
from nermend.formats import Reading, Scheme
from nermend.languages import Language, language_of
from nermend.scoring import Align, Level, read_pair
from nermend.scoring.several import short_names
from nermend.study.batching import Examples, batches
from nermend.study.labelling import Labelling
from nermend.study.masking import Question
from nermend.study.pages import Content, Printer
from nermend.study.records import KEY_FILE, Item, Key, Shown, dumped
from nermend.study.sampling import sample, targets_in

MOST_ITEMS, MOST_TYPES = 2000, 100
PAGES = "pages"


@dataclass(frozen=True, slots=True)
class Study:
    key: Key
    pages: Mapping[str, str]
    """The HTML of each, by file name."""
    notes: tuple[str, ...]

    @property
    def right(self) -> int:
        return sum(item.tagger == item.gold for item in self.key.items)

    def to_dict(self) -> dict[str, Any]:
        return {
            "study": self.key.study,
            "shown": self.key.shown.value,
            "level": self.key.level.value,
            "right": self.right,
            "wrong": len(self.key.items) - self.right,
            "pages": list(self.pages),
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """The same plan, text and tagger give the same items, whatever is ``shown``."""

    shown: Shown | str = Shown.CONTEXT
    right: int = 20
    wrong: int = 200
    batch: int = 10
    level: Level | str | None = None
    """By default tokens, but names in Chinese, whose tokens are often single characters."""
    language: Language | str | None = None
    """Of the pages."""
    meanings: Mapping[str, str] | None = None
    """What the instructions say of each type."""
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.right, self.wrong) < 0 or not 1 <= self.right + self.wrong <= MOST_ITEMS:
            cause = f"{self.right} right and {self.wrong} wrong items are asked for"
            raise InputError(cause, f"Ask for 1 to {MOST_ITEMS:,} in all")
        if not 1 <= self.batch <= 100:
            raise InputError(f"--batch is {self.batch}", "Put 1 to 100 items on a page")


def make_study(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    output: StrPath,
    plan: Plan | None = None,
    align: Align | str = Align.TOKENS,
    scheme: Scheme | str | None = None,
    strict: bool = False,
    **reading: Unpack[Reading],
) -> Study:
    """Write a study to a new folder. An older key is never replaced: answers may need it."""
    check_folder(output, (), [gold, predicted])
    pair = read_pair(gold, predicted, align=align, scheme=scheme, strict=strict, **reading)
    with located(gold, whole=True):
        study = design(pair.gold, pair.predicted, plan, short_names([predicted or gold])[0])
    pages = {Path(output, PAGES, name): html.encode() for name, html in study.pages.items()}
    write_files({Path(output, KEY_FILE): dumped(study.key), **pages})
    return replace(study, notes=(*pair.notes, *study.notes))


def design(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    plan: Plan | None = None,
    tagger: str = "tagger",
) -> Study:
    """A study in memory."""
    plan, own_language = plan or Plan(), language_of(gold)
    shown, labels, rng = Shown(plan.shown), _labels(gold, plan.meanings or {}), Random(plan.seed)
    level = Level(plan.level or (Level.NAME if own_language is Language.CHINESE else Level.TOKEN))
    pairs = paired(gold, predicted)
    if level is Level.CHARACTER:
        raise InputError("a study cannot ask about characters", "Choose the level name or token")
    targets = targets_in(pairs, level)
    asked = [Question.of(target, shown) for target in sample(targets, plan.right, plan.wrong, rng)]
    if not asked:
        cause = f"the tagger has nothing {'wrong' if plan.wrong else 'right'} to ask about"
        raise InputError(cause, "Ask for both kinds of item, with --right and --wrong")

    printer = Printer(Language(plan.language or own_language), shown, labels, plan.meanings or {})
    examples = Examples([truth for truth, _ in pairs], targets, asked, shown, printer.no_name)
    dealt = list(batches(asked, plan.batch, examples, rng))
    contents = [Content(batch.examples, batch.questions) for batch in dealt]
    # It goes on the pages, so it is made only of what they show.
    name = hashlib.sha256(json.dumps([labels, contents]).encode()).hexdigest()[:16]

    labelling, items = Labelling(predicted), []
    for number, sentence, start, end, label, is_right in (question.target for question in asked):
        offsets, line = labelling.offsets(number), sentence.line_of(start)
        place = offsets[start], offsets[end]
        given = label if is_right else labelling.label(*place, level, label)
        words = stretch(sentence, start, end), excerpt(sentence, start, end)
        items.append(Item(*words, line, *place, label, given))
    key = Key(name, shown, level, labels, tagger, tuple(items), tuple(b.page for b in dealt))
    width = len(str(len(dealt)))
    pages = enumerate(printer.pages(name, contents), 1)
    study = Study(key, {f"page-{at:0{width}}.html": html for at, html in pages}, ())
    found = ("right", study.right, plan.right), ("wrong", len(items) - study.right, plan.wrong)
    notes = (
        f"At one for each sentence, the text gives {counted(got, 'item')} where the tagger "
        f"is {kind}, not {wanted:,}."
        for kind, got, wanted in found
        if got < wanted
    )
    return replace(study, notes=tuple(notes))


def _labels(gold: Sequence[Document], meanings: Mapping[str, str]) -> tuple[str, ...]:
    types = sorted(labels_of(gold) - {OUTSIDE})
    if not 1 <= len(types) <= MOST_TYPES:
        cause = f"the gold has {counted(len(types), 'type')} of name"
        raise InputError(cause, f"Give a file with 1 to {MOST_TYPES}; --map merges types")
    if unknown := meanings.keys() - {*types, OUTSIDE}:
        cause = f"--describe names {quoted(min(unknown))}, which is not a type of this gold"
        raise InputError(cause, f"Choose from {', '.join(types)}")
    return (*types, OUTSIDE)
