"""Repairing Chinese words with a repairer that was fitted on characters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from nermend.core import Candidate, Document, Sentence, Span, sentences_of
from nermend.core.text import Opinion, regrouped
from nermend.repair.changes import Change


def in_characters(documents: Sequence[Document]) -> tuple[Document, ...]:
    return regrouped(map(_split, sentences_of(documents)), documents)


def in_tokens(changes: Iterable[Change], documents: Sequence[Document]) -> Iterator[Change]:
    """The changes to ``in_characters(documents)`` that cut no token, as changes to the tokens."""
    sentences, last = list(sentences_of(documents)), -1
    for change in changes:
        sentence = sentences[change.index]
        if last != change.index:
            last, tokens = change.index, {at: token for token, at in enumerate(_starts(sentence))}
        if all(span.start in tokens and span.end in tokens for span in change.added):
            removed, added = (
                tuple(
                    replace(span, start=tokens[span.start], end=tokens[span.end]) for span in side
                )
                for side in (change.removed, change.added)
            )
            yield replace(change, sentence=sentence, removed=removed, added=added)


def _starts(sentence: Sentence) -> list[int]:
    return [0, *accumulate(len(token) or 1 for token in sentence.tokens)]


def _split(sentence: Sentence) -> Sentence:
    starts = _starts(sentence)
    if starts[-1] == len(sentence.tokens):
        return sentence

    def moved(spans: Iterable[Span]) -> tuple[Span, ...]:
        return tuple(
            replace(span, start=starts[span.start], end=starts[span.end]) for span in spans
        )

    def listed(candidates: Iterable[Candidate]) -> tuple[Candidate, ...]:
        return tuple(Candidate(moved(spans), score) for spans, score in candidates)

    opinions = sentence.opinions
    return replace(
        sentence,
        tokens=tuple(character for token in sentence.tokens for character in token or [""]),
        spans=moved(sentence.spans),
        nested=moved(sentence.nested),
        candidates=listed(sentence.candidates),
        opinions=tuple(Opinion(s, starts[a], starts[b], listed(c)) for s, a, b, c in opinions),
        line=sentence.line if sentence.on_one_line else None,  # a row is no longer a token
    )
