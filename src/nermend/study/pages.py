"""Drawing a study's pages. Nothing here is given an item's label or its hidden word."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from nermend.core.display import printable
from nermend.explain.tokens import OUTSIDE
from nermend.languages import Language
from nermend.languages.roles import role_of
from nermend.study.masking import AGAIN, BLANK, Parts
from nermend.study.records import Sheet, Shown

_SCRIPT_SAYS = "progress", "not_kept", "unanswered", "nameless", "downloaded", "confirm"


class Choice(NamedTuple):
    label: str
    title: str
    meaning: str


class Content(NamedTuple):
    examples: Mapping[str, Parts]
    questions: Sequence[Parts]


class Printer:
    def __init__(
        self, language: Language, shown: Shown, labels: Sequence[str], meanings: Mapping[str, str]
    ) -> None:
        self._language = Language.CHINESE if language is Language.CHINESE else Language.ENGLISH
        wording = files("nermend.study").joinpath("templates/wording.toml").read_text("utf-8")
        self._say: dict[str, Any] = tomllib.loads(wording)[self._language]
        self._shown, self.no_name = shown, tuple(self._say[f"no_name_{shown}"])
        meanings = {**_usual_meanings(labels, self._say["roles"]), **meanings}
        self._choices = [
            Choice(t, self._say["outside"] if t == OUTSIDE else t, meanings.get(t, ""))
            for t in labels
        ]

    def pages(self, study: str, contents: Sequence[Content]) -> list[str]:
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
                    "header": msgspec.to_builtins(Sheet(study, number, "", ())),
                    "labels": [choice.label for choice in self._choices],
                    "say": {key: self._say[key] for key in _SCRIPT_SAYS},
                },
            )
            for number, (examples, questions) in enumerate(contents, 1)
        ]


def _usual_meanings(labels: Sequence[str], by_role: Mapping[str, str]) -> dict[str, str]:
    """Two types with one role, such as GPE and LOC, are left to their examples."""
    roles = {t: "misc" if t.casefold() == "misc" else role_of(t).value for t in labels}
    counts = Counter(roles.values())
    return {t: by_role[role] for t, role in roles.items() if role in by_role and counts[role] == 1}
