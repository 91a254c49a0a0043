"""Several taggers' outputs as one: the first, with the others as its second opinions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee

from nermend.core import Candidate, Document, Sentence, sentences_of
from nermend.core.text import Opinion, paired, regrouped
from nermend.formats.corpus import Corpus
from nermend.formats.documents import Placed, sentences_in
from nermend.repair.evidence.auxiliary import MEMBER
from nermend.scoring.alignment import Align, aligned
from nermend.scoring.recutting import on_tokens_of


def pooled(first: Sequence[Document], others: Sequence[Sequence[Document]]) -> Sequence[Document]:
    if not others:
        return first
    rows = zip(*(paired(first, each) for each in others), strict=True)
    return regrouped((_joined(row[0][0], [other for _, other in row]) for row in rows), first)


def pooled_stream(
    documents: Iterable[Document], first: Corpus, others: Sequence[Corpus], align: Align
) -> Iterator[Document]:
    """``documents`` are those of ``first``. The other files are read in step with them."""
    own, *copies = tee(documents, 1 + len(others))
    streams = [_beside(c, first, other, align) for c, other in zip(copies, others, strict=True)]
    for document in own:
        sentences = (_joined(s, list(map(next, streams))) for s in document.sentences)
        yield Document(tuple(sentences), document.is_run)
    for stream in streams:
        next(stream, None)  # a file that goes on is refused


def _beside(
    documents: Iterable[Document], first: Corpus, other: Corpus, align: Align
) -> Iterator[Sentence]:
    ours, wanted = tee(Placed(s, 0, first.path) for s in sentences_of(documents))
    for match, base in zip(aligned(ours, sentences_in(other), align), wanted, strict=False):
        theirs = match.predicted
        is_recut = len(theirs.sentence.tokens) != len(base.sentence.tokens)
        yield on_tokens_of(base, theirs) if is_recut else theirs.sentence


def _joined(first: Sentence, others: Sequence[Sentence]) -> Sentence:
    opinions = (
        Opinion(f"{MEMBER}{number}", 0, len(first.tokens), _candidates(other))
        for number, other in enumerate(others, start=2)
    )
    return replace(first, opinions=tuple(opinions))


def others_of(sentence: Sentence) -> list[Opinion]:
    return [opinion for opinion in sentence.opinions if opinion.source.startswith(MEMBER)]


def _candidates(sentence: Sentence) -> tuple[Candidate, ...]:
    """Its list, unless its names were changed after the list was made."""
    listed = sentence.candidates
    return (
        listed if listed and listed[0].spans == sentence.spans else (Candidate(sentence.spans, 0),)
    )
