"""Dealing items onto pages, each with its instructions and its two checks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from random import Random
from typing import NamedTuple

from nermend.core import Sentence
from nermend.explain.tokens import OUTSIDE
from nermend.study.masking import Parts, Question, folded
from nermend.study.records import Page, Shown
from nermend.study.sampling import Target

_MOST_TRIED = 200
_USUAL_LENGTH = 14


class Batch(NamedTuple):
    page: Page
    """For the key alone."""
    examples: dict[str, Parts]
    """By label, for the instructions."""
    questions: tuple[Parts, ...]


class Examples:
    """Clear cases of each type, from sentences and words that the study does not ask about."""

    def __init__(
        self,
        gold: Sequence[Sentence],
        targets: Sequence[Target],
        asked: Sequence[Question],
        shown: Shown,
        no_name: Parts,
    ) -> None:
        self._no_name, self._asked = no_name, {question.parts for question in asked}
        self._question = cache(lambda target: Question.of(target, shown))
        self._by_label: dict[str, list[Target]] = defaultdict(list)
        used = {question.target.number for question in asked}
        words = {folded(question.target.words) for question in asked}
        free = [t for t in targets if t.is_right and t.number not in used]
        for target in _clearest([t for t in free if folded(t.words) not in words], gold, shown):
            self._by_label[target.gold].append(target)

    def beside(self, questions: Sequence[Question]) -> dict[str, Parts]:
        """One for each type, where there is one that gives none of these away."""
        found: dict[Parts, str] = {}
        for label, targets in sorted(self._by_label.items()):
            for example in map(self._question, targets[:_MOST_TRIED]):
                is_taken = example.parts in self._asked or example.parts in found
                if not is_taken and not any(map(example.gives_away, questions)):
                    found[example.parts] = label
                    break
        return {label: parts for parts, label in found.items()} | {OUTSIDE: self._no_name}


def batches(
    questions: Sequence[Question], size: int, examples: Examples, rng: Random
) -> Iterator[Batch]:
    for members in _dealt(questions, size):
        shown = examples.beside([questions[at] for at in members])
        # "No name" is the answer of someone who is not looking, so it makes the weakest check.
        expected = rng.choice([label for label in shown if label != OUTSIDE] or [OUTSIDE])
        order: list[int | None] = [*members, None]
        rng.shuffle(order)
        repeated = rng.choice(members)
        at = order.index(repeated)
        apart = [place for place in range(len(order) + 1) if place not in (at, at + 1)]
        order.insert(rng.choice(apart), repeated)
        parts = (shown[expected] if each is None else questions[each].parts for each in order)
        yield Batch(Page(tuple(order), expected), shown, tuple(parts))


def _dealt(questions: Sequence[Question], size: int) -> list[list[int]]:
    """Each goes on the first page with room where it neither shows a word nor is shown."""
    pages: list[list[int]] = []
    for at, question in enumerate(questions):
        for page in (page for page in pages if len(page) < size):
            others = (questions[other] for other in page)
            if not any(question.gives_away(each) or each.gives_away(question) for each in others):
                page.append(at)
                break
        else:
            pages.append([at])
    return pages


def _clearest(targets: Sequence[Target], gold: Sequence[Sentence], shown: Shown) -> list[Target]:
    """Whole names first, and of those the ones whose visible clues most surely go with the type."""

    def clues(tokens: Sequence[str], start: int, end: int) -> list[tuple[str, ...]]:
        if shown is Shown.WORD:
            return [tuple(tokens[start:end])]
        before, after = tokens[max(0, start - 1) : start], tokens[end : end + 1]
        return [("before", *before), ("after", *after)]

    anywhere, typed = Counter[tuple[str, ...]](), Counter[tuple[tuple[str, ...], str]]()
    names = set()
    for number, sentence in enumerate(gold):
        for span in sentence.spans:
            names.add((number, span.start, span.end))
            for clue in clues(sentence.tokens, span.start, span.end):
                anywhere[clue] += 1
                typed[clue, span.label] += 1

    def rank(target: Target) -> tuple[bool, bool, float, int]:
        number, sentence, start, end, label, _ = target
        tokens = sentence.tokens
        sureness = sum(typed[c, label] / (anywhere[c] + 2) for c in clues(tokens, start, end))
        is_prose = shown is Shown.WORD or _is_prose(tokens)
        is_whole = (number, start, end) in names
        return not is_whole, not is_prose, -round(sureness, 1), abs(len(tokens) - _USUAL_LENGTH)

    return sorted(targets, key=rank)


def _is_prose(tokens: Sequence[str]) -> bool:
    """A sentence that is quick to read, and no headline or row of a table."""
    if not _USUAL_LENGTH // 2 <= len(tokens) <= 3 * _USUAL_LENGTH:
        return False
    plain = (t for t in tokens if t.isalpha() and t == t.lower() and len(t.encode()) > 1)
    return 2 * sum(1 for _ in plain) > len(tokens)
