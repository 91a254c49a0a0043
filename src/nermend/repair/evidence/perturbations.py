"""Altered copies of the sentences in which a tagger is in doubt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from nermend.core import Document, Sentence, Span
from nermend.core.strings import folded
from nermend.core.text import Tokens
from nermend.languages.shapes import is_headline
from nermend.repair.evidence.auxiliary import ALONE, CASE, CONTEXT, ELSEWHERE, NEIGHBOURS
from nermend.repair.evidence.nbest import Listing
from nermend.repair.evidence.truecasing import Speller
from nermend.taggers.base import stand_in

Extent = tuple[int, int]
_SURE = 7.0
"""A name that leads or trails by this much is not in doubt."""
_DISPUTED, _UNSCORED = 1.0, 4.0
"""The leads of a tagger without scores, for a name that has two types in its document, or one."""
_NAMES_ASKED, _MENTIONS_SHOWN = 2, 2
_BEFORE, _AFTER, _AROUND, _LONGEST = 24, 12, 10, 60


class Part(NamedTuple):
    """A stretch of a sentence, and where it starts in a probe."""

    sentence: int
    start: int
    end: int
    place: int

    @property
    def stop(self) -> int:
        return self.place + self.end - self.start


class Probe(NamedTuple):
    source: str
    tokens: Tokens
    parts: tuple[Part, ...]
    """What the answer speaks of."""


class _Mention(NamedTuple):
    lead: float
    sentence: int
    span: Span


class Questions:
    """One document, with the tagger's belief in each name. ``first`` numbers its first sentence."""

    def __init__(self, document: Document, first: int, speller: Speller) -> None:
        self.sentences, self._first = document.sentences, first
        self._recased = list(map(speller.recased, self.sentences))
        types: dict[Tokens, set[str]] = defaultdict(set)
        for each in self.sentences:
            for span in each.spans:
                types[folded(each.words(span))].add(span.label)
        self._leads = [_leads(sentence, types) for sentence in self.sentences]
        self._clearest: dict[Tokens, list[_Mention]] = defaultdict(list)
        for at, (each, leads) in enumerate(zip(self.sentences, self._leads, strict=True)):
            for span in () if is_headline(each.tokens) else each.spans:
                string = folded(each.words(span))
                for key in {string, string[:1], string[-1:]}:
                    self._clearest[key].append(_Mention(leads.get(span, 0.0), at, span))
        for mentions in self._clearest.values():
            mentions.sort(key=lambda mention: (-mention.lead, mention.sentence))
            firsts = {mention.sentence: mention for mention in reversed(mentions)}
            mentions[:] = [each for each in mentions if firsts[each.sentence] is each]

    def probes(self, hidden: str) -> Iterator[tuple[float, Probe]]:
        """Each with the least lead that it asks about."""
        doubtful = []
        for at, tokens in enumerate(self._recased):
            if tokens != self.sentences[at].tokens:
                yield 0.0, Probe(CASE, tokens, (self._part(at, 0, len(tokens), 0),))
            leads = {span: abs(lead) for span, lead in self._leads[at].items() if abs(lead) < _SURE}
            if leads:
                spans = sorted(leads, key=leads.__getitem__)
                extents = list(dict.fromkeys((s.start, s.end) for s in spans))[:_NAMES_ASKED]
                low = max(0, min(spans[0].start - _LONGEST // 2, len(tokens) - _LONGEST))
                stretch = at, low, min(len(tokens), low + _LONGEST)
                doubtful.append((doubt := leads[spans[0]], stretch))
                yield from ((doubt, each) for each in self._of_names(extents, *stretch, hidden))
        yield from self._passages(doubtful)

    def _of_names(
        self, extents: Sequence[Extent], at: int, low: int, high: int, hidden: str
    ) -> Iterator[Probe]:
        tokens = self._recased[at]
        if clear := self._elsewhere(at, extents):
            part = self._part(at, low, high, len(clear))
            yield Probe(ELSEWHERE, (*clear, *tokens[low:high]), (part,))
        for start, end in extents:
            yield Probe(ALONE, tokens[start:end], (self._part(at, start, end, 0),))
            first = max(0, start - _AROUND)
            blanks = [stand_in(hidden, tokens[low:high])] * (end - start)
            masked = *tokens[first:start], *blanks, *tokens[end : end + _AROUND]
            yield Probe(CONTEXT, masked, (self._part(at, start, end, start - first),))

    def _elsewhere(self, at: int, extents: Sequence[Extent]) -> Tokens:
        """The words around the mentions that the tagger is surest of, in other sentences."""
        shown: dict[int, Span] = {}
        for start, end in extents:
            mentions = self._clearest.get(folded(self.sentences[at].tokens[start:end]), ())
            for _, other, span in mentions:
                if len(shown) == _MENTIONS_SHOWN:
                    break
                if other != at:
                    shown.setdefault(other, span)
        words: list[str] = []
        for other, span in sorted(shown.items()):
            words += self.sentences[other].tokens[max(0, span.start - _AROUND) : span.end + _AROUND]
        return tuple(words)

    def _passages(
        self, doubtful: Sequence[tuple[float, tuple[int, int, int]]]
    ) -> Iterator[tuple[float, Probe]]:
        """Doubtful sentences that are close together share a probe."""
        words = tuple(chain.from_iterable(self._recased))
        firsts = list(accumulate(map(len, self._recased), initial=0))
        runs: list[list[tuple[float, Part]]] = []
        for doubt, (at, low, high) in doubtful:
            part = self._part(at, low, high, firsts[at] + low)
            if not runs or part.stop - runs[-1][0][1].place > _LONGEST:
                runs.append([])
            runs[-1].append((doubt, part))
        for run in runs:
            doubts, parts = zip(*run, strict=True)
            start = max(0, parts[0].place - _BEFORE)
            tokens = words[start : parts[-1].stop + _AFTER]
            if len(tokens) > parts[0].end - parts[0].start:
                placed = tuple(part._replace(place=part.place - start) for part in parts)
                yield min(doubts), Probe(NEIGHBOURS, tokens, placed)

    def _part(self, at: int, start: int, end: int, place: int) -> Part:
        return Part(self._first + at, start, end, place)


def _leads(sentence: Sentence, types: dict[Tokens, set[str]]) -> dict[Span, float]:
    if len(sentence.candidates) > 1:
        return {Span(*name): each.lead for name, each in Listing(sentence.candidates).names.items()}
    disputed = (len(types[folded(sentence.words(span))]) > 1 for span in sentence.spans)
    return {s: _DISPUTED if d else _UNSCORED for s, d in zip(sentence.spans, disputed, strict=True)}
