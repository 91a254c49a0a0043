"""A nearest-neighbour tagger of the relations between two mentions of one sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from nermend.core.text import Tokens
from nermend.extraction.neighbours import Memory, Verdict, vote
from nermend.extraction.phrases import SKIP, Memo, Symbols, shown
from nermend.extraction.slots import Argument, Slot
from nermend.languages.roles import Role

REACH = 10
"""The most tokens between two mentions that ``slots`` relates."""

_FAR_REACH, _MOST_PARTNERS = 30, 6
_DEFINITE_SHARE = 0.7

_Query = tuple[Tokens, Tokens, Role | None, Role | None]


class PairReader(Symbols):
    """Describes a pair of mentions as an example does."""

    def __init__(self, classes: dict[str, str]) -> None:
        super().__init__(classes)
        self.link = Memo(self._link)

    def around(self, lower: Tokens, left: Argument, right: Argument) -> Tokens:
        """A mention in doubt gives no head: its own words are not evidence from a relation."""
        found = [
            "before " + self.before(lower, left.start),
            "after " + self.after(lower, right.end),
        ]
        for side, (start, end, role) in ("left ", left), ("right ", right):
            if role and (head := self.of[lower[max(start, end - 4) : end]]):
                found.append(side + head[-1])
        return tuple(found)

    def _link(self, between: Tokens) -> Tokens:
        symbols = self.of[between]
        if SKIP not in symbols:
            return symbols
        return tuple(symbol for symbol in symbols if symbol != SKIP) or symbols


def pairs(arguments: Sequence[Argument]) -> Iterator[tuple[int, int, str]]:
    """The positions of the pairs worth judging, left one first, and a mark of how many mentions
    lie between. Each has few partners, which keeps the time linear."""
    order = sorted(range(len(arguments)), key=lambda number: arguments[number][:2])
    for place, left in enumerate(order):
        passed = 0
        for right in order[place + 1 : place + 1 + _MOST_PARTNERS]:
            if 0 <= arguments[right].start - arguments[left].end <= _FAR_REACH:
                yield left, right, f"passed {min(passed, 3)}"
                passed += 1


@dataclass(frozen=True)
class RelationTagger:
    classes: dict[str, str]
    """The symbol of each listed phrase."""
    patterns: Memory
    """The seeds, and the links that recur in name-labelled text."""
    annotated: Memory

    def slots(self, lower: Tokens, name: Argument, other: Argument) -> Slot | None:
        """The slot that ``name`` fills in a relation with ``other``, as its first or second
        argument. Annotated examples are asked before patterns."""
        left, right = (name, other) if name.start < other.start else (other, name)
        if not 0 <= right.start - left.end <= REACH:
            return None
        between = lower[left.end : right.start]
        if (link := self._links[between]) is None:
            return None
        known = self._contexts.__contains__
        around = tuple(filter(known, self._reader.around(lower, left, right)))
        if (verdict := self._verdicts[link, around, left.role, right.role]) is None:
            return None
        role = "first" if (left is name) != verdict.swapped else "second"
        cue = shown(between or lower[other.start : other.end])
        return Slot(verdict.label, role, cue, verdict.exact and verdict.share >= _DEFINITE_SHARE)

    def relations(self, lower: Tokens, arguments: Sequence[Argument]) -> list[tuple[str, int, int]]:
        """Each relation's type, and the positions in ``arguments`` of its first and second.

        A tagger that was given annotation answers in the annotation's types alone.
        """
        found = []
        for a, b, passed in pairs(arguments):
            left, right = arguments[a], arguments[b]
            link = self._reader.link[lower[left.end : right.start]]
            around = (*self._reader.around(lower, left, right), passed)
            query = link, around, left.role, right.role
            if self.annotated.examples:
                verdict = vote(link, self.annotated.nearest(*query), leaning=self.annotated.leaning)
            else:
                verdict = vote(link, self.patterns.anchored(*query))
            if verdict:
                found.append((verdict.label, b, a) if verdict.swapped else (verdict.label, a, b))
        return found

    @cached_property
    def _reader(self) -> PairReader:
        return PairReader(self.classes)

    @cached_property
    def _contexts(self) -> frozenset[str]:
        examples = self.patterns.examples + self.annotated.examples
        return frozenset(feature for example in examples for feature in example.around)

    @cached_property
    def _links(self) -> Memo[Tokens, Tokens | None]:
        return Memo(self._link_with_neighbours)

    def _link_with_neighbours(self, between: Tokens) -> Tokens | None:
        link = self._reader.link[between]
        return link if self.patterns.close[link] or self.annotated.close[link] else None

    @cached_property
    def _verdicts(self) -> Memo[_Query, Verdict | None]:
        return Memo(self._verdict)

    def _verdict(self, query: _Query) -> Verdict | None:
        link = query[0]
        annotated = vote(link, self.annotated.anchored(*query))
        return annotated or vote(link, self.patterns.anchored(*query))
