"""Asking a live tagger again about its doubtful names, within a budget."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

from nermend.core import Candidate, Document, Progress, Span, sentences_of
from nermend.core.text import Opinion, regrouped, token_count
from nermend.repair.context import windows
from nermend.repair.evidence.perturbations import Part, Probe, Questions
from nermend.repair.evidence.truecasing import Speller
from nermend.taggers.base import Answer, Tagger, guessed

_BUDGET, _LEAST = 2.5, 100
"""The probes hold this many times the text's tokens, or so many. The most doubtful go first."""
_FRAME = 2
"""What a probe costs besides its tokens."""
_CANDIDATES = 30


def with_probes(
    documents: Sequence[Document], tagger: Tagger, *, per_document: bool, progress: Progress
) -> Sequence[Document]:
    """The tagger's output, with its answers to the probes as second opinions."""
    groups = (
        ([d] for d in documents) if per_document else (documents[w] for w in windows(documents))
    )
    sentences, asked, first = list(sentences_of(documents)), list[Probe](), 0
    for group in groups:
        asked += _chosen(group, first, tagger.hidden)
        first += sum(len(document.sentences) for document in group)
    lines = {probe.tokens: sentences[probe.parts[0].sentence].line for probe in asked}
    step = "Asking again about doubtful names"
    answers = dict(guessed(tagger, lines, _CANDIDATES, step, progress))
    heard = [list(sentence.opinions) for sentence in sentences]
    for source, tokens, parts in asked:
        for part in parts:
            heard[part.sentence].append(_opinion(source, part, answers[tokens]))
    probed = (replace(s, opinions=tuple(each)) for s, each in zip(sentences, heard, strict=True))
    return regrouped(probed, documents)


def _chosen(documents: Sequence[Document], first: int, hidden: str) -> Iterator[Probe]:
    """The probes that the budget allows."""
    speller, wanted = Speller(documents), list[tuple[float, Probe]]()
    for document in documents:
        wanted += Questions(document, first, speller).probes(hidden)
        first += len(document.sentences)
    left = max(_LEAST, _BUDGET * sum(map(token_count, documents)))
    for _, probe in sorted(wanted, key=itemgetter(0)):
        if (left := left - len(probe.tokens) - _FRAME) < 0:
            return
        yield probe


def _opinion(source: str, part: Part, answer: Answer) -> Opinion:
    shift = part.start - part.place

    def placed(spans: Iterable[Span]) -> tuple[Span, ...]:
        ends = ((s.start + shift, s.end + shift, s.label) for s in spans)
        cut = ((max(start, part.start), min(end, part.end), label) for start, end, label in ends)
        return tuple(Span(*each) for each in cut if each[0] < each[1])

    candidates = answer.candidates or (Candidate(answer.spans, 0.0),)
    listed = tuple(Candidate(placed(spans), score) for spans, score in candidates)
    return Opinion(source, part.start, part.end, listed)
