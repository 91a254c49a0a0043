"""A study's questions: sampling the words, masking them, and dealing them onto pages."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from random import Random
from typing import NamedTuple
from unicodedata import normalize

import regex

from nermend.analysis.error_table import UNTAGGED, ErrorClass, classify_entities
from nermend.core import Sentence
from nermend.core.display import gap, is_unspaced, join_tokens, stretch
from nermend.core.documents import Tokens, compose
from nermend.inputs.alignment import visible_characters
from nermend.scoring import Level
from nermend.study.records import Page, Shown

BLANK, AGAIN = 0, 1
"""The place that is asked about, and any other place where its word stood."""
MaskedText = tuple[str | int, ...]
_REACH = 100
"""The tokens shown on each side."""
_REVEALING = 4  # a word this long is given away inside another, as Iran is by Iranian
_LETTER = r"[\p{Cased}\d]"
_MOST_TRIED = 200
_USUAL_LENGTH = 14


class Target(NamedTuple):
    """The tokens from ``start`` to ``end`` of the sentence at ``number`` in the text."""

    number: int
    sentence: Sentence
    start: int
    end: int
    gold: str
    is_right: bool

    @property
    def words(self) -> Tokens:
        return self.sentence.tokens[self.start : self.end]


def find_targets(pairs: Sequence[tuple[Sentence, Sentence]], level: Level) -> list[Target]:
    """The tokens that either side has in an entity; or the gold entities and the spurious ones.

    A sentence that recurs is taken once.
    """
    firsts: dict[Tokens, int] = {}
    for number, (gold, _) in enumerate(pairs):
        firsts.setdefault(gold.tokens, number)
    find = _find_token_targets if level is Level.TOKEN else _find_entity_targets
    found = (target for number in firsts.values() for target in find(number, *pairs[number]))
    return [target for target in found if visible_characters("".join(target.words))]


def sample_targets(targets: Sequence[Target], right: int, wrong: int, rng: Random) -> list[Target]:
    """In a random order. No sentence is used twice, since one item would show the other's word."""
    shuffled = rng.sample(targets, len(targets))
    chosen: dict[int, Target] = {}
    for is_right, wanted in ((False, wrong), (True, right)):  # errors are the scarcer
        limit = len(chosen) + wanted
        for target in shuffled:
            if len(chosen) < limit and target.is_right is is_right:
                chosen.setdefault(target.number, target)
    return rng.sample(list(chosen.values()), len(chosen))


def _find_token_targets(number: int, gold: Sentence, predicted: Sentence) -> Iterator[Target]:
    for at, spans in enumerate(zip(gold.cover(), predicted.cover(), strict=True)):
        if any(spans):
            wanted, given = (span.label if span else UNTAGGED for span in spans)
            yield Target(number, gold, at, at + 1, wanted, wanted == given)


def _find_entity_targets(number: int, gold: Sentence, predicted: Sentence) -> Iterator[Target]:
    for row in classify_entities(number, gold, predicted):
        if row.is_gold or row.kind is ErrorClass.SPURIOUS:
            label = row.span.label if row.is_gold else UNTAGGED
            yield Target(number, gold, row.span.start, row.span.end, label, not row.is_error)


@dataclass(frozen=True, slots=True)
class Question:
    target: Target
    parts: MaskedText
    """All that goes on the page."""
    visible: str
    """Its text, folded."""
    secret: regex.Pattern
    """What shows the target's word in folded text."""

    @classmethod
    def of(cls, target: Target, shown: Shown) -> "Question":
        secret = _compile_secret(target.words)
        sentence, whole = target.sentence, range(target.start, target.end)
        runs = list(_mask_target(target, secret)) if shown is Shown.CONTEXT else [whole]
        parts = tuple(
            compose(stretch(sentence, run.start, run.stop)) if isinstance(run, range) else run
            for run in runs
        )
        words = (sentence.tokens[run.start : run.stop] for run in runs if isinstance(run, range))
        visible = "\n".join(map(_fold_tokens, words))
        return cls(target, parts, visible, secret)

    def gives_away(self, other: "Question") -> bool:
        return self.parts == other.parts or other.secret.search(self.visible) is not None


def _fold_tokens(tokens: Iterable[str]) -> str:
    """Without case, and with one form of each character."""
    return join_tokens(normalize("NFKC", token).casefold() for token in tokens)


def _compile_secret(words: Tokens) -> regex.Pattern:
    """The whole, and the parts that would stand for it: Finch for Ada Finch, 北京 for 北京市."""
    whole = _fold_tokens(words).strip()
    parts = {_fold_tokens([w]).strip() for w in words if len(w) > 1 and not w.islower()}
    if is_unspaced(whole) and len(whole) > 2:
        parts |= {whole[:-1], whole[1:]}
    texts = sorted({whole, *filter(None, parts)}, key=lambda text: (-len(text), text))
    return regex.compile("|".join(map(_spell_pattern, texts)))


def _spell_pattern(text: str) -> str:
    if len(text) >= _REVEALING:
        return str(regex.escape(text))
    before = f"(?<!{_LETTER})" * bool(regex.match(_LETTER, text[:1]))
    after = f"(?!{_LETTER})" * bool(regex.match(_LETTER, text[-1:]))
    return f"{before}{regex.escape(text)}{after}"


def _mask_target(target: Target, secret: regex.Pattern) -> Iterator[range | str | int]:
    tokens = target.sentence.tokens
    first, last = max(0, target.start - _REACH), target.end + _REACH
    yield from ["…"] * (first > 0)
    yield from _mask_repeats(tokens[first : target.start], first, secret)
    yield BLANK
    yield from _mask_repeats(tokens[target.end : last], target.end, secret)
    yield from ["…"] * (last < len(tokens))


def _mask_repeats(tokens: Tokens, first: int, secret: regex.Pattern) -> Iterator[range | int]:
    """Runs of tokens, counted from ``first``, and a blank for each that has part of the secret."""
    text, ends = "", []
    for token in tokens:
        word = _fold_tokens([token])
        text += gap(text, word) + word
        ends.append(len(text))
    hidden = {
        at
        for match in secret.finditer(text, overlapped=True)
        for at in range(bisect_right(ends, match.start()), bisect_right(ends, match.end() - 1) + 1)
    }
    for is_hidden, places in groupby(range(len(tokens)), hidden.__contains__):
        run = list(places)
        yield AGAIN if is_hidden else range(first + run[0], first + run[-1] + 1)


class DealtPage(NamedTuple):
    page: Page
    """For the key alone."""
    examples: dict[str, MaskedText]
    """By label, for the instructions."""
    questions: tuple[MaskedText, ...]


class InstructionExamples:
    """Clear cases of each type, from sentences and words that the study does not ask about."""

    def __init__(
        self,
        gold: Sequence[Sentence],
        targets: Sequence[Target],
        asked: Sequence[Question],
        shown: Shown,
        no_entity: MaskedText,
    ) -> None:
        self._no_entity, self._asked = no_entity, {question.parts for question in asked}
        self._question = cache(lambda target: Question.of(target, shown))
        self._by_label: dict[str, list[Target]] = defaultdict(list)
        used = {question.target.number for question in asked}
        words = {_fold_tokens(question.target.words) for question in asked}
        free = [t for t in targets if t.is_right and t.number not in used]
        free = [t for t in free if _fold_tokens(t.words) not in words]
        for target in _rank_by_clarity(free, gold, shown):
            self._by_label[target.gold].append(target)

    def beside(self, questions: Sequence[Question]) -> dict[str, MaskedText]:
        """One for each type, where there is one that gives none of these away."""
        found: dict[MaskedText, str] = {}
        for label, targets in sorted(self._by_label.items()):
            for example in map(self._question, targets[:_MOST_TRIED]):
                is_taken = example.parts in self._asked or example.parts in found
                if not is_taken and not any(map(example.gives_away, questions)):
                    found[example.parts] = label
                    break
        return {label: parts for parts, label in found.items()} | {UNTAGGED: self._no_entity}


def deal_pages(
    questions: Sequence[Question], size: int, examples: InstructionExamples, rng: Random
) -> Iterator[DealtPage]:
    for members in _assign_to_pages(questions, size):
        shown = examples.beside([questions[at] for at in members])
        # "No name" is the answer of someone who is not looking, so it makes the weakest check.
        expected = rng.choice([label for label in shown if label != UNTAGGED] or [UNTAGGED])
        order: list[int | None] = [*members, None]
        rng.shuffle(order)
        repeated = rng.choice(members)
        at = order.index(repeated)
        apart = [place for place in range(len(order) + 1) if place not in (at, at + 1)]
        order.insert(rng.choice(apart), repeated)
        parts = (shown[expected] if each is None else questions[each].parts for each in order)
        yield DealtPage(Page(tuple(order), expected), shown, tuple(parts))


def _assign_to_pages(questions: Sequence[Question], size: int) -> list[list[int]]:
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


def _rank_by_clarity(
    targets: Sequence[Target], gold: Sequence[Sentence], shown: Shown
) -> list[Target]:
    """Whole entities first, and of those the ones whose visible clues best go with the type."""

    def clues(tokens: Sequence[str], start: int, end: int) -> list[tuple[str, ...]]:
        if shown is Shown.WORD:
            return [tuple(tokens[start:end])]
        before, after = tokens[max(0, start - 1) : start], tokens[end : end + 1]
        return [("before", *before), ("after", *after)]

    anywhere, typed = Counter[tuple[str, ...]](), Counter[tuple[tuple[str, ...], str]]()
    entities = set()
    for number, sentence in enumerate(gold):
        for span in sentence.spans:
            entities.add((number, span.start, span.end))
            for clue in clues(sentence.tokens, span.start, span.end):
                anywhere[clue] += 1
                typed[clue, span.label] += 1

    def rank(target: Target) -> tuple[bool, bool, float, int]:
        number, sentence, start, end, label, _ = target
        tokens = sentence.tokens
        sureness = sum(typed[c, label] / (anywhere[c] + 2) for c in clues(tokens, start, end))
        is_prose = shown is Shown.WORD or _is_prose(tokens)
        is_whole = (number, start, end) in entities
        return not is_whole, not is_prose, -round(sureness, 1), abs(len(tokens) - _USUAL_LENGTH)

    return sorted(targets, key=rank)


def _is_prose(tokens: Sequence[str]) -> bool:
    """A sentence that is quick to read, and no headline or row of a table."""
    if not _USUAL_LENGTH // 2 <= len(tokens) <= 3 * _USUAL_LENGTH:
        return False
    plain = (t for t in tokens if t.isalpha() and t == t.lower() and len(t.encode()) > 1)
    return 2 * sum(1 for _ in plain) > len(tokens)
