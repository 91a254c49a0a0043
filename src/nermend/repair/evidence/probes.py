"""Asking a live tagger again about its doubtful entities, in perturbed sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from operator import itemgetter
from typing import NamedTuple

from nermend.core import Candidate, Document, Progress, Sentence, Span, sentences_of
from nermend.core.documents import AuxiliaryTags, Tokens, regroup, token_count
from nermend.core.phrases import fold_case
from nermend.languages.shapes import is_headline, sentence_case
from nermend.repair.context import window_slices
from nermend.repair.evidence.nbest import NBestStats
from nermend.taggers.base import Prediction, Tagger
from nermend.taggers.perturbations import mask_token, tag_altered

ALONE, CONTEXT, NEIGHBOURS, CASE, ELSEWHERE = "alone", "context", "neighbours", "case", "elsewhere"
"""The perturbations. Stored repairers hold these sources by name."""

_TITLE_WORDS = 5
"""A shorter line of capitalised words, or one with figures, is a row of names and not a title."""

_Extent = tuple[int, int]
_SURE = 7.0
"""An entity that leads or trails by this much is not in doubt."""
_DISPUTED, _UNSCORED = 1.0, 4.0
"""The leads of a tagger without scores, for a string with two types in its document, or one."""
_ENTITIES_ASKED, _MENTIONS_SHOWN = 2, 2
_BEFORE, _AFTER, _AROUND, _LONGEST = 24, 12, 10, 60
"""In tokens: before and after a passage, beside a mention, and the most that one passage spans."""

_BUDGET, _LEAST = 2.5, 100
"""The probes hold this many times the text's tokens, or so many. The most doubtful go first."""
_FRAME = 2
"""What a probe costs besides its tokens."""
_CANDIDATES = 30


class _ProbePart(NamedTuple):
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
    parts: tuple[_ProbePart, ...]
    """What the answer speaks of."""


class _Mention(NamedTuple):
    lead: float
    sentence: int
    span: Span


def add_probes(
    documents: Sequence[Document], tagger: Tagger, *, per_document: bool, progress: Progress
) -> Sequence[Document]:
    """The tagger's output, with its answers to the probes as auxiliary predictions."""
    groups = (
        ([d] for d in documents)
        if per_document
        else (documents[w] for w in window_slices(documents))
    )
    sentences, asked, first = list(sentences_of(documents)), list[Probe](), 0
    for group in groups:
        asked += _choose_probes(group, first, tagger.hidden)
        first += sum(len(document.sentences) for document in group)
    lines = {probe.tokens: sentences[probe.parts[0].sentence].line for probe in asked}
    step = "Asking again about doubtful names"
    answers = dict(tag_altered(tagger, lines, _CANDIDATES, step, progress))
    tags = [list(sentence.auxiliary) for sentence in sentences]
    for source, tokens, parts in asked:
        for part in parts:
            tags[part.sentence].append(_to_opinion(source, part, answers[tokens]))
    probed = (replace(s, auxiliary=tuple(each)) for s, each in zip(sentences, tags, strict=True))
    return regroup(probed, documents)


def _choose_probes(documents: Sequence[Document], first: int, hidden: str) -> Iterator[Probe]:
    """The probes that the budget allows."""
    truecaser, wanted = Truecaser(documents), list[tuple[float, Probe]]()
    for document in documents:
        wanted += _Perturber(document, first, truecaser).probes(hidden)
        first += len(document.sentences)
    left = max(_LEAST, _BUDGET * sum(map(token_count, documents)))
    for _, probe in sorted(wanted, key=itemgetter(0)):
        if (left := left - len(probe.tokens) - _FRAME) < 0:
            return
        yield probe


def _to_opinion(source: str, part: _ProbePart, answer: Prediction) -> AuxiliaryTags:
    shift = part.start - part.place

    def place_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
        ends = ((s.start + shift, s.end + shift, s.label) for s in spans)
        cut = ((max(start, part.start), min(end, part.end), label) for start, end, label in ends)
        return tuple(Span(*each) for each in cut if each[0] < each[1])

    candidates = answer.candidates or (Candidate(answer.spans, 0.0),)
    listed = tuple(Candidate(place_spans(spans), score) for spans, score in candidates)
    return AuxiliaryTags(source, part.start, part.end, listed)


class Truecaser:
    """Puts headlines in normal case, spelt as the rest of the text spells their words."""

    def __init__(self, documents: Sequence[Document]) -> None:
        sentences = [s for s in sentences_of(documents) if not _is_title(s.tokens)]
        prose = [s.tokens[1:] for s in sentences if any(map(str.islower, s.tokens))]
        self._words = _commonest((word,) for tokens in prose for word in tokens)
        inside = (pair for s in sentences for span in s.spans for pair in pairwise(s.words(span)))
        in_entities = [pair for pair in inside if not any(map(_is_shouted, pair))]
        wanted = set(map(fold_case, in_entities))
        plain = (
            pair for tokens in prose for pair in pairwise(tokens) if all(map(str.islower, pair))
        )
        self._pairs = _commonest(chain(in_entities, filter(wanted.__contains__, plain)))

    def truecase(self, sentence: Sentence) -> Tokens:
        """A word that the text never spells, or that is in a longer entity, keeps a capital."""
        tokens = sentence.tokens
        if not is_headline(tokens):
            return tokens
        lower, is_title, words = fold_case(tokens), _is_title(tokens), list(tokens)
        is_whole = is_title or sentence_case(tokens) == "upper"
        for at, (word, name) in enumerate(zip(tokens, sentence.cover(), strict=True)):
            if is_whole or _is_shouted(word):
                capital = word.title() if word.isupper() else word
                (spelt,) = self._words.get(lower[at : at + 1], (capital,))
                is_part = name and name.end - name.start > 1 and not is_title
                words[at] = capital if is_part and spelt.islower() else spelt
        for at, pair in enumerate(pairwise(lower)):
            if pair in self._pairs and words[at : at + 2] != list(tokens[at : at + 2]):
                words[at : at + 2] = self._pairs[pair]
        return words[0][:1].upper() + words[0][1:], *words[1:]


def _commonest(spellings: Iterable[Tokens]) -> dict[Tokens, Tokens]:
    return {fold_case(each): each for each, _ in reversed(Counter(spellings).most_common())}


def _is_shouted(word: str) -> bool:
    return word.isupper() and len(word) > 1


def _is_title(tokens: Tokens) -> bool:
    if not is_headline(tokens):
        return False
    has_figures = any(word[:1].isdigit() for word in tokens)
    return not has_figures and sum(map(str.istitle, tokens)) >= _TITLE_WORDS


class _Perturber:
    """Makes the probes of one document. ``first`` numbers its first sentence."""

    def __init__(self, document: Document, first: int, truecaser: Truecaser) -> None:
        self.sentences, self._first = document.sentences, first
        self._truecased = list(map(truecaser.truecase, self.sentences))
        types: dict[Tokens, set[str]] = defaultdict(set)
        for each in self.sentences:
            for span in each.spans:
                types[fold_case(each.words(span))].add(span.label)
        self._leads = [_entity_margins(sentence, types) for sentence in self.sentences]
        self._clearest: dict[Tokens, list[_Mention]] = defaultdict(list)
        for at, (each, leads) in enumerate(zip(self.sentences, self._leads, strict=True)):
            for span in () if is_headline(each.tokens) else each.spans:
                string = fold_case(each.words(span))
                for key in {string, string[:1], string[-1:]}:
                    self._clearest[key].append(_Mention(leads.get(span, 0.0), at, span))
        for mentions in self._clearest.values():
            mentions.sort(key=lambda mention: (-mention.lead, mention.sentence))
            firsts = {mention.sentence: mention for mention in reversed(mentions)}
            mentions[:] = [each for each in mentions if firsts[each.sentence] is each]

    def probes(self, hidden: str) -> Iterator[tuple[float, Probe]]:
        """Each with the least lead that it asks about."""
        doubtful = []
        for at, tokens in enumerate(self._truecased):
            if tokens != self.sentences[at].tokens:
                yield 0.0, Probe(CASE, tokens, (self._part(at, 0, len(tokens), 0),))
            leads = {span: abs(lead) for span, lead in self._leads[at].items() if abs(lead) < _SURE}
            if leads:
                spans = sorted(leads, key=leads.__getitem__)
                extents = list(dict.fromkeys((s.start, s.end) for s in spans))[:_ENTITIES_ASKED]
                low = max(0, min(spans[0].start - _LONGEST // 2, len(tokens) - _LONGEST))
                stretch = at, low, min(len(tokens), low + _LONGEST)
                doubtful.append((doubt := leads[spans[0]], stretch))
                yield from (
                    (doubt, each) for each in self._entity_probes(extents, *stretch, hidden)
                )
        yield from self._passages(doubtful)

    def _entity_probes(
        self, extents: Sequence[_Extent], at: int, low: int, high: int, hidden: str
    ) -> Iterator[Probe]:
        tokens = self._truecased[at]
        if clear := self._elsewhere(at, extents):
            part = self._part(at, low, high, len(clear))
            yield Probe(ELSEWHERE, (*clear, *tokens[low:high]), (part,))
        for start, end in extents:
            yield Probe(ALONE, tokens[start:end], (self._part(at, start, end, 0),))
            first = max(0, start - _AROUND)
            blanks = [mask_token(hidden, tokens[low:high])] * (end - start)
            masked = *tokens[first:start], *blanks, *tokens[end : end + _AROUND]
            yield Probe(CONTEXT, masked, (self._part(at, start, end, start - first),))

    def _elsewhere(self, at: int, extents: Sequence[_Extent]) -> Tokens:
        """The words around the mentions that the tagger is surest of, in other sentences."""
        shown: dict[int, Span] = {}
        for start, end in extents:
            mentions = self._clearest.get(fold_case(self.sentences[at].tokens[start:end]), ())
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
        words = tuple(chain.from_iterable(self._truecased))
        firsts = list(accumulate(map(len, self._truecased), initial=0))
        runs: list[list[tuple[float, _ProbePart]]] = []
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
                moved = tuple(part._replace(place=part.place - start) for part in parts)
                yield min(doubts), Probe(NEIGHBOURS, tokens, moved)

    def _part(self, at: int, start: int, end: int, place: int) -> _ProbePart:
        return _ProbePart(self._first + at, start, end, place)


def _entity_margins(sentence: Sentence, types: dict[Tokens, set[str]]) -> dict[Span, float]:
    if len(sentence.candidates) > 1:
        return {
            Span(*name): each.lead
            for name, each in NBestStats(sentence.candidates).entities.items()
        }
    disputed = (len(types[fold_case(sentence.words(span))]) > 1 for span in sentence.spans)
    return {s: _DISPUTED if d else _UNSCORED for s, d in zip(sentence.spans, disputed, strict=True)}
