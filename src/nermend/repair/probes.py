"""Asking a live tagger again about its doubtful names, in altered copies of their sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from nermend.core import Candidate, Document, Progress, Sentence, Span, sentences_of
from nermend.core.text import Opinion, Tokens, regrouped, token_count
from nermend.extraction.lexicon import folded
from nermend.languages.shapes import is_headline
from nermend.repair.listing import Listing
from nermend.repair.opinions import ALONE, CASE, CONTEXT, ELSEWHERE, NEIGHBOURS
from nermend.repair.places import windows
from nermend.taggers.base import Answer, Tagger, guessed, stand_in

_BUDGET, _LEAST = 2.4, 100
"""The probes hold this many times the text's tokens, or so many. The most doubtful go first."""
_FRAME = 2
"""What a probe costs besides its tokens."""
_SURE = 7.0
"""A name that leads or trails by this much is not in doubt."""
_DISPUTED, _UNSCORED = 1.0, 4.0
"""The leads of a tagger without scores, for a name that has two types in its document, or one."""
_NAMES_ASKED = 2
_BEFORE, _AFTER, _AROUND, _LONGEST = 24, 12, 10, 60
_CANDIDATES = 8


class _Probe(NamedTuple):
    source: str
    tokens: Tokens
    shift: int
    """From a place in ``tokens`` to the same place in the sentence."""
    start: int
    end: int
    """The stretch of the sentence that the answer speaks of."""


class _Mention(NamedTuple):
    lead: float
    sentence: int
    span: Span


class _Text:
    """One document, with the tagger's belief in each name."""

    def __init__(self, document: Document) -> None:
        self.sentences = document.sentences
        types: dict[Tokens, set[str]] = defaultdict(set)
        for each in self.sentences:
            for span in each.spans:
                types[folded(each.words(span))].add(span.label)
        self.leads = [_leads(sentence, types) for sentence in self.sentences]
        self._clearest: dict[Tokens, list[_Mention]] = defaultdict(list)
        for at, (each, leads) in enumerate(zip(self.sentences, self.leads, strict=True)):
            for span in () if is_headline(each.tokens) else each.spans:
                string = folded(each.words(span))
                for key in {string, string[:1], string[-1:]}:
                    self._clearest[key].append(_Mention(leads.get(span, 0.0), at, span))
        for mentions in self._clearest.values():
            mentions.sort(key=lambda mention: (-mention.lead, mention.sentence))

    def probes(self, at: int, hidden: str) -> Iterator[_Probe]:
        tokens, leads = self.sentences[at].tokens, self.leads[at]
        doubtful = sorted((s for s in leads if abs(leads[s]) < _SURE), key=lambda s: abs(leads[s]))
        extents = list(dict.fromkeys((span.start, span.end) for span in doubtful))[:_NAMES_ASKED]
        low = max(0, min(extents[0][0] - _LONGEST // 2, len(tokens) - _LONGEST))
        high = min(len(tokens), low + _LONGEST)
        before = () if low else _ends(reversed(self.sentences[max(0, at - _BEFORE) : at]), -1)
        after = () if high < len(tokens) else _ends(self.sentences[at + 1 : at + 1 + _AFTER], 1)
        if before or after:
            around = *before, *tokens[low:high], *after
            yield _Probe(NEIGHBOURS, around, low - len(before), low, high)
        if clear := next(filter(None, (self._elsewhere(at, *e) for e in extents)), None):
            yield _Probe(ELSEWHERE, (*clear, *tokens[low:high]), low - len(clear), low, high)
        for start, end in extents:
            yield _Probe(ALONE, tokens[start:end], start, start, end)
            first = max(0, start - _AROUND)
            blanks = [stand_in(hidden, tokens[low:high])] * (end - start)
            masked = *tokens[first:start], *blanks, *tokens[end : end + _AROUND]
            yield _Probe(CONTEXT, masked, first, start, end)

    def _elsewhere(self, at: int, start: int, end: int) -> Tokens | None:
        """The words around the mention that the tagger is surest of, in another sentence."""
        mentions = self._clearest.get(folded(self.sentences[at].tokens[start:end]), ())
        for _, other, span in mentions:
            if other != at:
                tokens = self.sentences[other].tokens
                return tokens[max(0, span.start - _AROUND) : span.end + _AROUND]
        return None


def with_probes(
    documents: Sequence[Document], tagger: Tagger, *, per_document: bool, progress: Progress
) -> Sequence[Document]:
    """The tagger's output, with its answers to the probes as second opinions."""
    groups = (
        ([d] for d in documents) if per_document else (documents[w] for w in windows(documents))
    )
    asked = list(chain.from_iterable(_chosen(group, tagger.hidden) for group in groups))
    sentences = list(sentences_of(documents))
    lines = {p.tokens: s.line for s, probes in zip(sentences, asked, strict=True) for p in probes}
    step = "Asking again about doubtful names"
    answers = dict(guessed(tagger, lines, _CANDIDATES, step, progress))
    probed = (
        replace(s, opinions=(*s.opinions, *(_opinion(p, answers[p.tokens]) for p in probes)))
        for s, probes in zip(sentences, asked, strict=True)
    )
    return regrouped(probed, documents)


def _chosen(documents: Sequence[Document], hidden: str) -> list[list[_Probe]]:
    """Each sentence's probes, within the budget."""
    places = [(text, at) for text in map(_Text, documents) for at in range(len(text.sentences))]
    doubts = [min(map(abs, text.leads[at].values()), default=_SURE) for text, at in places]
    spellings, left = _spellings(documents), max(_LEAST, _BUDGET * sum(map(token_count, documents)))
    chosen: list[list[_Probe]] = []
    for sentence in sentences_of(documents):
        recased = _recased(sentence.tokens, spellings)
        chosen.append([_Probe(CASE, recased, 0, 0, len(recased))] * (recased != sentence.tokens))
        left -= _cost(chosen[-1])
    for index in sorted(range(len(places)), key=doubts.__getitem__):
        if doubts[index] >= _SURE:
            break
        text, at = places[index]
        probes = list(text.probes(at, hidden))
        if (left := left - _cost(probes)) < 0:
            break
        chosen[index] += probes
    return chosen


def _cost(probes: Iterable[_Probe]) -> int:
    return sum(len(probe.tokens) + _FRAME for probe in probes)


def _leads(sentence: Sentence, types: dict[Tokens, set[str]]) -> dict[Span, float]:
    if len(sentence.candidates) > 1:
        return {Span(*name): each.lead for name, each in Listing(sentence.candidates).names.items()}
    disputed = (len(types[folded(sentence.words(span))]) > 1 for span in sentence.spans)
    return {s: _DISPUTED if d else _UNSCORED for s, d in zip(sentence.spans, disputed, strict=True)}


def _ends(sentences: Iterable[Sentence], step: int) -> Tokens:
    """The nearest tokens of the sentences before (-1) or after (1), given nearest first."""
    size, taken = _BEFORE if step < 0 else _AFTER, list[str]()
    for sentence in sentences:
        taken += sentence.tokens[-size:][::-1] if step < 0 else sentence.tokens[:size]
    return tuple(taken[:size][::step])


def _spellings(documents: Sequence[Document]) -> dict[str, str]:
    """Each word as it is most often written inside an ordinary sentence."""
    ordinary = (s.tokens for s in sentences_of(documents) if any(map(str.islower, s.tokens)))
    counts = Counter(word for tokens in ordinary for word in tokens[1:])
    return {word.casefold(): word for word, _ in reversed(counts.most_common())}


def _recased(tokens: Tokens, spellings: dict[str, str]) -> Tokens:
    """A headline in normal case. A word that the text never spells is taken for a name."""
    if not is_headline(tokens):
        return tokens
    words = [spellings.get(w.casefold(), w.title() if w.isupper() else w) for w in tokens]
    return words[0][:1].upper() + words[0][1:], *words[1:]


def _opinion(probe: _Probe, answer: Answer) -> Opinion:
    def placed(spans: Iterable[Span]) -> tuple[Span, ...]:
        ends = ((s.start + probe.shift, s.end + probe.shift, s.label) for s in spans)
        cut = ((max(start, probe.start), min(end, probe.end), label) for start, end, label in ends)
        return tuple(Span(*each) for each in cut if each[0] < each[1])

    candidates = answer.candidates or (Candidate(answer.spans, 0.0),)
    listed = tuple(Candidate(placed(spans), score) for spans, score in candidates)
    return Opinion(probe.source, probe.start, probe.end, listed)
