"""Reading an LLM's answer, in any style, and placing its entities on the text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from nermend.core.documents import Unplaced
from nermend.formats.answers.entities import (
    AnsweredEntity,
    AnswerTypes,
    Copy,
    PlacedEntity,
    Placement,
    QuoteIndex,
)
from nermend.formats.answers.in_json import Listed, Structure, find_values
from nermend.formats.answers.in_text import read_bold, read_fields, read_lines, read_marks
from nermend.formats.answers.placing import (
    as_tagged_tokens,
    place_listed,
    place_marked,
    repeats_text,
)
from nermend.formats.json_syntax import tag_row

LOOP = 5
"""An answer loops if it gives one entity this many times."""
_THOUGHTS = re.compile(r"(?s)\A.*</think(?:ing)?>|\A\s*+<think(?:ing)?>.*")
_FENCE = re.compile(r"(?m)^[ \t]*+```[\w\-]*+[ \t\r]*+$")
_NONE_FOUND = re.compile(
    r"(?i)\A\W*+(?:(?:answer|output|entities)\W++)?"
    r"(?:none|nothing|n/a|null|无|没有)(?: found)?\W*+\Z"
    r"|\b(?:no|(?:not|n't)(?: \w++){0,3} any)(?: [\w\-]++){0,3} (?:entit(?:y|ies)|mentions)\b"
    r"|(?:没有|未|不包含|无)\w{0,6}实体"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_DEEPEST = 3
_MOST_NESTED = 50
"""Entities over one word."""

__all__ = ["PlacedEntity", "Placement", "place_answer"]


def place_answer(text: str, answer: object, types: Collection[str] = ()) -> Placement:
    """Place a language model's answer, a string or decoded JSON, on the whole words of its text.

    ``types`` are those that the model was asked for. They help to tell a type from an entity, and
    settle its spelling. If there is only one, entities that are given without a type have it.
    """
    labels = AnswerTypes(types, words := QuoteIndex(text))
    reader = _Reader(labels)
    mentions = reader.read_string(answer) if isinstance(answer, str) else reader.read(answer)
    if mentions is None:
        return Placement(is_readable=False)
    if tagged := as_tagged_tokens(mentions, labels):
        reader.copies.append(tagged)
    listed = [
        each._replace(label=labels.spell(each.label))
        for each in (() if tagged else mentions)
        if not labels.is_outside(each.label)
        if (each.offsets and not each.text) or not labels.is_nothing(each.text)
    ]
    marked = (each for copy in reader.copies for each in place_marked(copy, words))
    return _placement([*place_listed(listed, words), *marked])


class _Reader:
    """Gives the entities that an answer lists, and collects the ``copies`` that mark others."""

    def __init__(self, labels: AnswerTypes) -> None:
        self._labels, self._depth = labels, 0
        self.copies: list[Copy] = []

    def read(self, value: object, *, is_cut: bool = False) -> Listed:
        return Structure(self._labels, self.read_string).read(value, is_cut=is_cut)

    def read_string(self, answer: str) -> Listed:
        if self._depth == _DEEPEST:
            return None
        self._depth += 1
        mentions = self._read_styles(_THOUGHTS.sub("", answer, 1))
        self._depth -= 1
        return mentions

    def _read_styles(self, answer: str) -> Listed:
        labels, words, known = self._labels, self._labels.words, len(self.copies)
        values = find_values(answer, words.text)
        parts = [(self.read(value, is_cut=is_cut), is_cut) for value, is_cut in values]
        if (found := [m for part, _ in parts for m in part or ()]) or self.copies[known:]:
            return found
        answer = _FENCE.sub("", answer)
        if tags := tag_row(answer):
            return self.read(tags)
        if fields := read_fields(answer, labels):
            return fields
        copy, lines = read_marks(answer, labels), None
        if not copy:
            lines, bold = read_lines(answer, labels), read_bold(answer, labels)
            copy = bold if bold and _is_bold_text(bold, lines, words) else None
        if copy:
            self.copies.append(copy)
            return []
        if lines:
            return lines
        is_empty = any(part == [] and not is_cut for part, is_cut in parts)
        if is_empty or _NONE_FOUND.search(answer):
            return []
        return [] if repeats_text(answer, words) and not labels.are_named_in(answer) else None


def _is_bold_text(bold: Copy, lines: Sequence[AnsweredEntity] | None, words: QuoteIndex) -> bool:
    """Rather than a list whose entities are in bold."""
    is_list = lines and len(lines) >= len(bold.entities) and all(words.find(e.text) for e in lines)
    return not (is_list and len(lines or ()) > 1) and repeats_text(bold.text, words)


def _placement(results: Iterable[PlacedEntity | Unplaced]) -> Placement:
    scores: dict[tuple[int, int, str], float | None] = {}
    unplaced, counts = dict[Unplaced, None](), Counter[object]()
    for each in results:
        if isinstance(each, Unplaced):
            each = Unplaced(_SURROGATE.sub("\ufffd", " ".join(each.text.split())), each.label)
            unplaced[each] = None
            counts[each] += 1
        else:
            given = [score for score in (scores.get(each[:3]), each.score) if score is not None]
            scores[each[:3]] = max(given, default=None)
            counts[each[:3]] += 1
    entities = tuple(PlacedEntity(*key, scores[key]) for key in sorted(scores))
    steps = sorted(step for start, end, _ in scores for step in ((start, 1), (end, -1)))
    if max(accumulate(step for _, step in steps), default=0) > _MOST_NESTED:
        return Placement(is_readable=False)
    return Placement(entities, tuple(unplaced), is_looping=max(counts.values(), default=0) >= LOOP)
