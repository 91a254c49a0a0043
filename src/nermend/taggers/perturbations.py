"""Sentences with an entity hidden or swapped, to probe a tagger and for data augmentation."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from random import Random

from nermend.core import InputError, Progress, Sentence, Span
from nermend.core.display import is_unspaced
from nermend.core.documents import HIDDEN, Tokens, compose
from nermend.taggers.base import Prediction, SentenceError, Tagger

_HIDDEN_CHARACTER = "□"
_ALTERED_BATCH = 20_000
REACH = 128
"""How many tokens an altered copy of a sentence keeps on each side of the change."""


def tag_altered(
    tagger: Tagger, lines: Mapping[Tokens, int | None], n: int, step: str, progress: Progress
) -> Iterator[tuple[Tokens, Prediction]]:
    """Its predictions for altered sentences, each given with the line of its original."""
    texts = list(lines)
    for start in range(0, len(texts), _ALTERED_BATCH):
        chunk = texts[start : start + _ALTERED_BATCH]

        def advance(done: int, before: int = start) -> None:
            progress(step, before + done, len(texts))

        try:
            with tagger.lock:
                answers = tagger.guesses(chunk, n, advance)
        except SentenceError as error:
            cause = f"{error.cause}, which is an altered copy of this sentence"
            raise InputError(cause, error.remedy, line=lines[chunk[error.index]]) from error
        yield from zip(chunk, answers, strict=True)


def mask_token(hidden: str, tokens: Tokens) -> str:
    """A tagger's ``hidden`` token, or in text that is cut by character, one character."""
    is_by_character = all(len(token) == 1 for token in tokens) and is_unspaced("".join(tokens))
    return _HIDDEN_CHARACTER if is_by_character and hidden != HIDDEN else hidden


def replace_tokens(
    tokens: Tokens, start: int, end: int, new: Tokens, reach: int = REACH
) -> tuple[Tokens, int]:
    """The sentence with ``new`` in place of ``tokens[start:end]``, and where that now starts."""
    before = tokens[max(0, start - reach) : start]
    return (*before, *new, *tokens[end : end + reach]), len(before)


def check_shares(hide: float, swap: float) -> None:
    for option, share in (("--hide", hide), ("--swap", swap)):
        if not 0 <= share <= 1:
            raise InputError(f"{option} {share} is out of range", "Give a share from 0 to 1")


class Augmenter:
    """Every entity keeps its type and its number of tokens, so the tags stay as they are."""

    def __init__(
        self,
        sentences: Iterable[Sentence],
        *,
        hide: float,
        swap: float,
        mask_for: Callable[[Tokens], Callable[[str], str]],
        seed: int,
    ) -> None:
        """``mask_for`` takes a sentence, and gives what hides each of its words."""
        self._hide, self._swap, self._mask_for, self._rng = hide, swap, mask_for, Random(seed)
        alike: dict[Hashable, dict[Tokens, Tokens]] = defaultdict(dict)
        for sentence in sentences if swap else ():
            for span in sentence.spans:
                verbatim = sentence.verbatim[span.start : span.end]
                alike[_likeness_of(sentence, span)].setdefault(sentence.words(span), verbatim)
        # Each distinct entity is as likely as another, so the rare ones are met more often.
        self._alike = {likeness: list(entities.values()) for likeness, entities in alike.items()}

    def __call__(self, sentence: Sentence) -> Sentence:
        if not (self._hide or self._swap):
            return sentence
        rng, tokens, hidden = self._rng, list(sentence.verbatim), self._mask_for(sentence.tokens)
        for span in sentence.spans:
            holds_others = any(n.start < span.end and span.start < n.end for n in sentence.nested)
            if rng.random() < self._swap and not holds_others:
                alike = self._alike[_likeness_of(sentence, span)]
                tokens[span.start : span.end] = rng.choice(alike)
            for at in range(span.start, span.end):
                if rng.random() < self._hide:
                    tokens[at] = hidden(compose(tokens[at]))
        return replace(sentence, tokens=tuple(tokens), candidates=(), text=None, offsets=None)


def _likeness_of(sentence: Sentence, span: Span) -> Hashable:
    text = "".join(sentence.words(span))
    return span.label, span.end - span.start, text.isupper(), text.islower()
