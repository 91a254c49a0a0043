"""Auxiliary predictions: pooled taggers, probes, gazetteers and background text.

Each reaches repair as an ``Opinion`` on a stretch of a sentence, and repair learns its worth.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

import numpy as np

from nermend.core import Candidate, Span
from nermend.core.overlaps import overlapping
from nermend.core.strings import MAX_NAME_TOKENS
from nermend.core.text import Opinion
from nermend.learning.arrays import Floats, Mask
from nermend.learning.features import Features, Kind
from nermend.repair.context import Context, one_word
from nermend.repair.evidence.base import ANY, Edit, Evidence, Proposals
from nermend.repair.evidence.nbest import NEAR, Listing
from nermend.repair.folds import Training
from nermend.repair.table import Candidates, Mention

# Stored repairers hold these by name.
MEMBER, LIST = "tagger ", "list "
BACKGROUND = "background"
ALONE, CONTEXT, NEIGHBOURS, CASE, ELSEWHERE = "alone", "context", "neighbours", "case", "elsewhere"
_SAME = "same"
_ASKED = {
    CASE: "in normal case",
    ELSEWHERE: "after its clearest other mentions",
    NEIGHBOURS: "with the neighbouring sentences",
    ALONE: "on the name alone",
    CONTEXT: "with the name hidden",
}
_MOST_COUNTED = 20
_VOTE, _OWN = 3.0, 2.0
"""The log-odds of a unanimous vote, which stand in place of those for the first tagger's choice."""


class _Prediction:
    """An opinion in the gold's types."""

    def __init__(self, opinion: Opinion, context: Context) -> None:
        self.source, self.start, self.end, given = opinion

        def mapped(spans: Iterable[Span]) -> Iterator[Span]:
            for span in spans:
                number = context.number(span.label, self.source)
                label = context.labels[number] if number >= 0 else span.label
                yield span if label == span.label else Span(span.start, span.end, label)

        candidates = [Candidate(tuple(mapped(spans)), score) for spans, score in given]
        self.spans = candidates[0].spans
        self.listing = Listing(candidates) if len(candidates) > 1 else None
        self._cover: list[Span | None] = [None] * (self.end - self.start)
        for span in self.spans:
            for at in range(max(span.start, self.start), min(span.end, self.end)):
                self._cover[at - self.start] = span

    def over(self, start: int, end: int) -> tuple[Span, ...]:
        return overlapping(self._cover, max(0, start - self.start), end - self.start)

    def on(self, mention: Mention | Span) -> tuple[str, str]:
        """How its entities there stand to this one, and the first one's type."""
        if not (theirs := self.over(mention.start, mention.end)):
            return "none", ""
        first = theirs[0]
        if (first.start, first.end) == (mention.start, mention.end):
            return _SAME if first.label == mention.label else "retyped", first.label
        return "resized" if first.label == mention.label else "other", first.label


def _by_position(context: Context) -> list[list[_Prediction]]:
    found: list[list[_Prediction]] = [[] for _ in range(context.text.size)]
    for first, sentence in zip(context.text.starts.tolist(), context.text.sentences, strict=True):
        for opinion in sentence.opinions:
            prediction = _Prediction(opinion, context)
            for at in range(first + opinion.start, first + opinion.end):
                found[at].append(prediction)
    return found


def _heard(context: Context, start: int, end: int) -> Iterable[_Prediction]:
    """The predictions on any of these positions."""
    return dict.fromkeys(chain.from_iterable(context.cached(_by_position)[start:end]))


def _each(table: Candidates) -> Iterator[tuple[Mention, Iterable[_Prediction]]]:
    for mention, start, end in zip(
        table.mentions, table.starts.tolist(), table.ends.tolist(), strict=True
    ):
        yield mention, _heard(table.context, start, end)


class Auxiliary(Evidence):
    name = "auxiliary"

    @classmethod
    def suits(cls, training: Training) -> bool:
        return any(guess.opinions for _, guess in training.pairs())

    def judge(self, context: Context) -> tuple[bool, Mask]:
        text, doubted = context.text, []
        for start, end, label in zip(*(each.tolist() for each in context.own), strict=True):
            _, at = text.locate(start)
            span = Span(at, at + end - start, context.labels[label])
            doubted.append(any(x.on(span)[0] != _SAME for x in _heard(context, start, end)))
        return False, np.array(doubted, bool)

    def propose(self, context: Context, unsure: Mask) -> Iterator[Proposals]:
        text, rows = context.text, []
        numbers = {label: number for number, label in enumerate(context.labels)}
        for first, length in zip(text.starts.tolist(), text.lengths.tolist(), strict=True):
            for each in _heard(context, first, first + length):
                listed = each.listing.names.items() if each.listing else ()
                leads = {name: min(0.0, x.lead) for name, x in listed if x.lead > -NEAR}
                leads |= {(span.start, span.end, span.label): 0.0 for span in each.spans}
                rows += [
                    (first + start, first + end, numbers.get(label, ANY), lead)
                    for (start, end, label), lead in leads.items()
                    if end - start <= MAX_NAME_TOKENS
                ]
        table = np.array(rows).reshape(-1, 4).T
        starts, ends, labels = table[:3].astype(np.intp)
        yield Proposals(starts, ends, labels, table[3])

    def offset(self, table: Candidates) -> Floats:
        """Pooled taggers start from their vote, so that their order matters little."""
        offsets = np.zeros(len(table))
        for (mention, heard), is_own in zip(_each(table), table.own.tolist(), strict=True):
            if votes := [x.on(mention)[0] == _SAME for x in heard if x.source.startswith(MEMBER)]:
                share = (is_own + sum(votes)) / (1 + len(votes))
                offsets[mention.row] = _VOTE * (2 * share - 1) - _OWN * (2 * is_own - 1)
        return offsets

    def describe(self, rows: Candidates, table: Candidates, features: Features) -> None:
        found: list[tuple[int, str, float]] = []
        votes, members, names = np.zeros(len(rows), np.intp), set(), cache(_names)
        for (mention, heard), is_own in zip(_each(rows), rows.own.tolist(), strict=True):
            row, _, _, start, end, label = mention
            for each in heard:
                stance, theirs = each.on(mention)
                fits = (each.start, each.end) == (start, end)
                found += [
                    (row, *x) for x in names(each.source, stance, fits, is_own, label, theirs)
                ]
                if each.source.startswith(MEMBER):
                    members.add(each.source)
                    votes[row] += stance == _SAME
                if listing := each.listing:
                    standing = listing.names.get((start, end, label), listing.absent)
                    found.append(
                        (row, f"said {each.source} lead", min(8, max(-8, standing.lead)) / 4)
                    )
                    found.append((row, f"said {each.source} chance", 2 * standing.flat_chance))
        features.add_named(found, Kind.OPINION)
        if members:
            counted = np.minimum(votes, _MOST_COUNTED)
            features.add("said by {votes} {side}", kind=Kind.OPINION, votes=counted)
            features.add(
                "said by|said by type {label}", 3 * votes / len(members), kind=Kind.OPINION
            )

    def explain(self, edit: Edit) -> Iterator[str]:
        stretch, context = (*edit.removed, *edit.added), edit.table.context
        start, end = min(each.start for each in stretch), max(each.end for each in stretch)
        first = context.text.starts[stretch[0].number]
        heard = list(_heard(context, first + start, first + end))
        wanted = tuple(Span(each.start, each.end, each.label) for each in edit.added)
        agreeing = list(dict.fromkeys(x.source for x in heard if x.over(start, end) == wanted))
        if numbers := [s.removeprefix(MEMBER) for s in agreeing if s.startswith(MEMBER)]:
            total = 1 + sum(each.source.startswith(MEMBER) for each in heard)
            which = f"prediction{'s' * (len(numbers) > 1)} {', '.join(numbers)}"
            yield f"{len(numbers)} of the {total} taggers read it so ({which})"
        if asked := [how for source, how in _ASKED.items() if source in agreeing]:
            yield f"the tagger reads it so when asked again {', and '.join(asked)}"
        for new in edit.added:
            for each in heard:
                stance, label = each.on(new)
                if each.source == BACKGROUND and stance == _SAME:
                    yield f"{new.quote} is tagged {label} in the background text"
                elif each.source.startswith(LIST) and stance in (_SAME, "retyped"):
                    yield f"{new.quote} is in your list of {each.source.removeprefix(LIST)}"


def _names(
    source: str, stance: str, fits: bool, is_own: bool, label: str, theirs: str
) -> list[tuple[str, float]]:
    said, side = f"said {source} {stance}", "own" if is_own else "rival"
    typed = f"{said} type {one_word(label)} {one_word(theirs)}"
    return [(said, 1.0), (f"{said} {fits} {side}", 1.0), (typed, 0.5)]
