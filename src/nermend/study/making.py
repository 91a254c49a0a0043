"""Making a study: the pages for people, and the key that stays with its maker."""

import hashlib
import json
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Unpack

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from nermend.analysis.error_table import UNTAGGED
from nermend.core import Document, InputError
from nermend.core.display import counted, excerpt, printable, stretch
from nermend.core.documents import labels_of, pair_sentences
from nermend.core.errors import locate_errors, quoted
from nermend.core.outputs import StrPath, check_folder, write_files
from nermend.inputs.reading import PairedReading, short_names
from nermend.languages import Language, language_of
from nermend.languages.roles import role_of
from nermend.scoring import Level, read_pair
from nermend.study.questions import (
    AGAIN,
    BLANK,
    InstructionExamples,
    MaskedText,
    Question,
    deal_pages,
    find_targets,
    sample_targets,
)
from nermend.study.records import (
    KEY_FILE,
    AnswerSheet,
    Item,
    LabelsByOffset,
    Shown,
    StudyKey,
    dump_key,
)

_MOST_ITEMS, _MOST_TYPES = 2000, 100
PAGES = "pages"
_PageContent = tuple[Mapping[str, MaskedText], Sequence[MaskedText]]
"""The examples in the instructions, by label, and the questions."""
_SCRIPT_SAYS = "progress", "not_kept", "unanswered", "nameless", "downloaded", "confirm"


@dataclass(frozen=True, slots=True)
class Study:
    key: StudyKey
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
    """By default tokens, but entities in Chinese, whose tokens are often single characters."""
    language: Language | str | None = None
    """Of the pages."""
    meanings: Mapping[str, str] | None = None
    """What the instructions say of each type."""
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.right, self.wrong) < 0 or not 1 <= self.right + self.wrong <= _MOST_ITEMS:
            cause = f"{self.right} right and {self.wrong} wrong items are asked for"
            raise InputError(cause, f"Ask for 1 to {_MOST_ITEMS:,} in all")
        if not 1 <= self.batch <= 100:
            raise InputError(f"--batch is {self.batch}", "Put 1 to 100 items on a page")


def make_study(
    gold: StrPath,
    predicted: StrPath | None = None,
    *,
    output: StrPath,
    plan: Plan | None = None,
    **reading: Unpack[PairedReading],
) -> Study:
    """Write a study to a new folder. An older key is never replaced: answers may need it."""
    check_folder(output, (), [gold, predicted])
    pair = read_pair(gold, predicted, **reading)
    with locate_errors(gold, whole=True):
        study = design_study(pair.gold, pair.predicted, plan, short_names([predicted or gold])[0])
    pages = {Path(output, PAGES, name): html.encode() for name, html in study.pages.items()}
    write_files({Path(output, KEY_FILE): dump_key(study.key), **pages})
    return replace(study, notes=(*pair.notes, *study.notes))


def design_study(
    gold: Sequence[Document],
    predicted: Sequence[Document],
    plan: Plan | None = None,
    tagger: str = "tagger",
) -> Study:
    """A study in memory."""
    plan, own_language = plan or Plan(), language_of(gold)
    shown, meanings, rng = Shown(plan.shown), plan.meanings or {}, Random(plan.seed)
    labels = _list_labels(gold, meanings)
    level = Level(plan.level or (Level.NAME if own_language is Language.CHINESE else Level.TOKEN))
    pairs = pair_sentences(gold, predicted)
    if level is Level.CHARACTER:
        raise InputError("a study cannot ask about characters", "Choose the level name or token")
    targets = find_targets(pairs, level)
    sample = sample_targets(targets, plan.right, plan.wrong, rng)
    asked = [Question.of(target, shown) for target in sample]
    if not asked:
        cause = f"the tagger has nothing {'wrong' if plan.wrong else 'right'} to ask about"
        raise InputError(cause, "Ask for both kinds of item, with --right and --wrong")

    renderer = _PageRenderer(Language(plan.language or own_language), shown, labels, meanings)
    sentences = [truth for truth, _ in pairs]
    examples = InstructionExamples(sentences, targets, asked, shown, renderer.no_entity)
    dealt = list(deal_pages(asked, plan.batch, examples, rng))
    contents = [(each.examples, each.questions) for each in dealt]
    # It goes on the pages, so it is made only of what they show.
    name = hashlib.sha256(json.dumps([labels, contents]).encode()).hexdigest()[:16]

    tagging, items = LabelsByOffset(predicted), []
    for number, sentence, start, end, label, is_right in sample:
        offsets, line = tagging.offsets(number), sentence.line_of(start)
        place = offsets[start], offsets[end]
        given = label if is_right else tagging.label(*place, level, label)
        words = stretch(sentence, start, end), excerpt(sentence, start, end)
        items.append(Item(*words, line, *place, label, given))
    key = StudyKey(name, shown, level, labels, tagger, tuple(items), tuple(b.page for b in dealt))
    width = len(str(len(dealt)))
    pages = enumerate(renderer.render(name, contents), 1)
    study = Study(key, {f"page-{at:0{width}}.html": html for at, html in pages}, ())
    found = ("right", study.right, plan.right), ("wrong", len(items) - study.right, plan.wrong)
    notes = (
        f"At one for each sentence, the text gives {counted(got, 'item')} where the tagger "
        f"is {kind}, not {wanted:,}."
        for kind, got, wanted in found
        if got < wanted
    )
    return replace(study, notes=tuple(notes))


def _list_labels(gold: Sequence[Document], meanings: Mapping[str, str]) -> tuple[str, ...]:
    types = sorted(labels_of(gold) - {UNTAGGED})
    if not 1 <= len(types) <= _MOST_TYPES:
        cause = f"the gold has {counted(len(types), 'type')} of name"
        raise InputError(cause, f"Give a file with 1 to {_MOST_TYPES}; --map merges types")
    if unknown := meanings.keys() - {*types, UNTAGGED}:
        cause = f"--describe names {quoted(min(unknown))}, which is not a type of this gold"
        raise InputError(cause, f"Choose from {', '.join(types)}")
    return (*types, UNTAGGED)


class _Choice(NamedTuple):
    label: str
    title: str
    meaning: str


class _PageRenderer:
    """It is never given an item's label or its hidden word."""

    def __init__(
        self, language: Language, shown: Shown, labels: Sequence[str], meanings: Mapping[str, str]
    ) -> None:
        self._language = Language.CHINESE if language is Language.CHINESE else Language.ENGLISH
        wording = files("nermend.study").joinpath("templates/wording.toml").read_text("utf-8")
        self._say: dict[str, Any] = tomllib.loads(wording)[self._language]
        self._shown, self.no_entity = shown, tuple(self._say[f"no_name_{shown}"])
        meanings = {**_describe_types(labels, self._say["roles"]), **meanings}
        self._choices = [
            _Choice(t, self._say["outside"] if t == UNTAGGED else t, meanings.get(t, ""))
            for t in labels
        ]

    def render(self, study: str, contents: Sequence[_PageContent]) -> list[str]:
        environment = Environment(
            loader=PackageLoader("nermend.study"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
        )
        environment.filters["printable"] = printable
        return [
            environment.get_template("page.html").render(
                language=self._language,
                say=self._say,
                shown=self._shown,
                place=self._say["page"].format(page=number, pages=len(contents)),
                choices=self._choices,
                examples=examples,
                questions=questions,
                blank=BLANK,
                has_repeats=any(AGAIN in parts for parts in (*questions, *examples.values())),
                data={
                    "header": msgspec.to_builtins(AnswerSheet(study, number, "", ())),
                    "labels": [choice.label for choice in self._choices],
                    "say": {key: self._say[key] for key in _SCRIPT_SAYS},
                },
            )
            for number, (examples, questions) in enumerate(contents, 1)
        ]


def _describe_types(labels: Sequence[str], by_role: Mapping[str, str]) -> dict[str, str]:
    """Two types with one role, such as GPE and LOC, are left to their examples."""
    roles = {t: "misc" if t.casefold() == "misc" else role_of(t).value for t in labels}
    counts = Counter(roles.values())
    return {t: by_role[role] for t, role in roles.items() if role in by_role and counts[role] == 1}
