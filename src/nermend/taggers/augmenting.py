"""Teaching a tagger to read context: training text with words hidden and names swapped."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from random import Random

from nermend.core import InputError, Sentence, Span
from nermend.core.accents import compose
from nermend.core.text import Tokens


def check_shares(hide: float, swap: float) -> None:
    for option, share in (("--hide", hide), ("--swap", swap)):
        if not 0 <= share <= 1:
            raise InputError(f"{option} {share} is out of range", "Give a share from 0 to 1")


class Augmenter:
    """Every name keeps its type and its number of tokens, so the tags stay as they are."""

    def __init__(
        self,
        sentences: Iterable[Sentence],
        *,
        hide: float,
        swap: float,
        stand_in: Callable[[Tokens], Callable[[str], str]],
        seed: int,
    ) -> None:
        """``stand_in`` takes a sentence, and gives what hides each of its words."""
        self._hide, self._swap, self._stand_in, self._rng = hide, swap, stand_in, Random(seed)
        alike: dict[Hashable, dict[Tokens, Tokens]] = defaultdict(dict)
        for sentence in sentences if swap else ():
            for span in sentence.spans:
                verbatim = sentence.verbatim[span.start : span.end]
                alike[_look(sentence, span)].setdefault(sentence.words(span), verbatim)
        # Each distinct name is as likely as another, so the rare ones are met more often.
        self._alike = {look: list(names.values()) for look, names in alike.items()}

    def __call__(self, sentence: Sentence) -> Sentence:
        if not (self._hide or self._swap):
            return sentence
        rng, tokens, hidden = self._rng, list(sentence.verbatim), self._stand_in(sentence.tokens)
        for span in sentence.spans:
            holds_others = any(n.start < span.end and span.start < n.end for n in sentence.nested)
            if rng.random() < self._swap and not holds_others:
                tokens[span.start : span.end] = rng.choice(self._alike[_look(sentence, span)])
            for at in range(span.start, span.end):
                if rng.random() < self._hide:
                    tokens[at] = hidden(compose(tokens[at]))
        return replace(sentence, tokens=tuple(tokens), candidates=(), text=None, offsets=None)


def _look(sentence: Sentence, span: Span) -> Hashable:
    text = "".join(sentence.words(span))
    return span.label, span.end - span.start, text.isupper(), text.islower()
