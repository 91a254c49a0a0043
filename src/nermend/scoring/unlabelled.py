"""Text that the gold leaves unlabelled. A prediction may cover it, and is not judged there."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from nermend.core import Candidate, Document, InputError, Sentence, Span
from nermend.core.text import paired, regrouped
from nermend.formats.documents import Placed
from nermend.scoring.recutting import characters


class Streams:
    """The sentences of both sides, less the gold's skipped records and what tags those."""

    def __init__(self, gold: Iterable[Placed], predicted: Iterable[Placed]) -> None:
        self._golds, self._guesses = iter(gold), iter(predicted)
        self._ahead = deque[Placed]()
        self.golds = (each for each in self._golds if not each.skipped)
        self.guesses = iter(self._next_guess, None)
        self._lacking: Placed | None = None

    def next_pair(self) -> tuple[Placed | None, Placed | None]:
        dropped: list[Placed] = []
        while (truth := next(self._golds, None)) and truth.skipped:
            dropped = self._drop(_text(truth)) or dropped
        self._lacking = None
        guess = self._next_guess()
        if truth and (dropped or self._lacking) and not (guess and _may_match(truth, guess)):
            self._require_prediction(truth)
            if dropped and _may_match(truth, dropped[0]):  # the same text is also labelled
                self._ahead.extendleft(reversed([*dropped[1:], *filter(None, [guess])]))
                guess = dropped[0]
        return truth, guess

    def _pull(self) -> Placed | None:
        return self._ahead.popleft() if self._ahead else next(self._guesses, None)

    def _next_guess(self) -> Placed | None:
        while (guess := self._pull()) and guess.skipped:
            self._lacking = guess if self._lacking is None else self._lacking
        return guess

    def _drop(self, text: str) -> list[Placed]:
        """Take the next predicted sentences if they spell this text."""
        taken, done = list[Placed](), 0
        while done < len(text) and (guess := self._pull()):
            taken.append(guess)
            if text.startswith(own := _text(guess), done):
                done += len(own)
            elif not (guess.skipped and not done):
                break
        else:
            if done == len(text):
                return [each for each in taken if not each.skipped]
        self._ahead.extendleft(reversed(taken))
        return []

    def _require_prediction(self, truth: Placed) -> None:
        if (lacking := self._lacking) and _may_match(truth, lacking):
            place = f"{truth.path}:{truth.sentence.line}"
            cause = f"this is a task {lacking.skipped}, but {place} has its gold"
            remedy = "Run the tagger on it, or take it out of the gold"
            raise InputError(cause, remedy, lacking.path, lacking.sentence.line)


def mask_unlabelled(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> list[Sentence]:
    """The prediction of one text, less the entities that touch an unlabelled token, as in spaCy."""
    ours, theirs = _edges(gold), _edges(predicted)
    firsts = accumulate((len(sentence.tokens) for sentence in gold), initial=0)
    tokens = (first + at for s, first in zip(gold, firsts, strict=False) for at in s.unlabelled)
    gaps = sorted((ours[at + 1], ours[at]) for at in tokens if ours[at] < ours[at + 1])

    def masked(sentence: Sentence, first: int) -> Sentence:
        def kept(spans: Iterable[Span]) -> Iterator[Span]:
            for span in spans:
                at = bisect_left(gaps, (theirs[first + span.start] + 1,))
                if at == len(gaps) or gaps[at][1] >= theirs[first + span.end]:
                    yield span

        best: dict[tuple[Span, ...], float] = {}
        for spans, score in sentence.candidates:
            best.setdefault(tuple(kept(spans)), score)
        candidates = tuple(map(Candidate._make, best.items()))
        return replace(sentence, candidates=candidates).with_names(kept(sentence.names))

    firsts = accumulate((len(sentence.tokens) for sentence in predicted), initial=0)
    return list(map(masked, predicted, firsts))


def on_labelled_tokens(
    gold: Sequence[Document], predicted: Sequence[Document]
) -> tuple[Document, ...]:
    """``mask_unlabelled`` for a live tagger's output, which has the gold's sentences."""
    pairs = paired(gold, predicted)
    kept = (mask_unlabelled([a], [b])[0] if a.unlabelled else b for a, b in pairs)
    return regrouped(kept, predicted)


def _edges(sentences: Iterable[Sentence]) -> list[int]:
    sizes = (len(characters(token)) for sentence in sentences for token in sentence.tokens)
    return list(accumulate(sizes, initial=0))


def _text(placed: Placed) -> str:
    return characters("".join(placed.sentence.tokens))


def _may_match(one: Placed, other: Placed) -> bool:
    return all(a == b for a, b in zip(_text(one), _text(other), strict=False))
