"""Tagging quickly in low precision, and again in full where the call is close."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from nermend.core import Document, sentences_of
from nermend.core.text import Tokens
from nermend.formats.schemes import Tag
from nermend.learning.arrays import Floats
from nermend.taggers.base import HIDDEN, Advance, Answer, Gauges, Tagger
from nermend.taggers.candidates import Candidates
from nermend.taggers.huggingface.network import Network
from nermend.taggers.huggingface.pieces import Splitter, Window
from nermend.taggers.tagset import TagSet

PROBES = [
    tuple(text.split())
    for text in (
        "Maria Lopez flew from Paris to New York on Monday to meet Bill Gates of Microsoft .",
        "The United Nations said that Germany , China and the World Bank had agreed .",
        "王 小 明 在 北 京 访 问 了 中 国 银 行 和 联 合 国 。",
    )
]
"""Tried before any text, to learn how a model opens names and how well it bears low precision."""
_FEWEST_NAMES = 5
_TOLERANCE = 0.05
"""Low precision may move the probes' logits by this share of their spread, on average."""
_CLOSE = 0.1
"""A sentence whose margin is under this is always tagged again."""
_CLOSEST, _CLEAR = 20, 0.6
"""So are this many of the closest under this margin, which a short text can well afford."""
_RISK = 0.0005
"""How many calls may be left for full precision to overturn, for each word."""
_MOSTLY_UNKNOWN = 0.2


@dataclass(frozen=True)
class ModelTagger(Tagger):
    name: str
    splitter: Splitter
    tags: Sequence[Tag]
    exact: Network
    quick: Network | None
    may_be_iob1: bool = True
    hidden = HIDDEN

    def answers(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        scores, tags = self.scores(self.splitter.windows(sentences), advance)
        return [Answer.best_of(each) for each in tags.candidates(scores, n)]

    def guesses(self, sentences: Sequence[Tokens], n: int, advance: Advance) -> list[Answer]:
        """Close calls are not tried again: made-up sentences are full of them."""
        scores = self.rough_scores(sentences, advance)
        return list(map(Answer.best_of, self._tag_set(scores).candidates(scores, n)))

    def rough_scores(self, texts: Sequence[Tokens], advance: Advance | None = None) -> list[Floats]:
        return self._fastest.scores(self.splitter.windows(texts), advance)

    def gauges(self, sentences: Sequence[Tokens], advance: Advance) -> Gauges:
        return self._fastest.gauges(self.splitter.windows(sentences), self.splitter.frame, advance)

    def scores(
        self, windows: Sequence[Sequence[Window]], advance: Advance
    ) -> tuple[list[Floats], TagSet]:
        """Each sentence's (words, tags) logits, and how to read them."""
        scores = self._fastest.scores(windows, advance)
        tags = self._tag_set(scores)
        if self._fastest is not self.exact:
            lists, words = tags.candidates(scores, 2), sum(map(len, scores))
            margins = np.array([_margin(each) for each in lists])
            low, high = -inf, np.sort([*margins, inf])[: _CLOSEST + 1][-1].clip(_CLOSE, _CLEAR)
            shifts: list[float] = []
            while close := np.flatnonzero((low <= margins) & (margins < high)).tolist():
                again = self.exact.scores([windows[index] for index in close])
                for at, new, found in zip(close, again, tags.candidates(again, 2), strict=True):
                    sign = 1 if found[0].spans == lists[at][0].spans else -1
                    shifts.append(abs(sign * _margin(found) - margins[at]))
                    scores[at] = new
                # A clearer call is overturned by a shift past its margin, in one of two directions.
                left = np.sort(margins[margins >= high])
                if np.searchsorted(left, shifts).mean() / 2 <= _RISK * words:
                    break
                low, high = high, max(1.5 * high, np.nextafter(left[0], inf))
        return scores, tags

    def notes(self, documents: Sequence[Document]) -> list[str]:
        texts = [sentence.tokens for sentence in sentences_of(documents)]
        unknown, words = self.splitter.subwords.count_unknown(texts), sum(map(len, texts))
        if unknown <= _MOSTLY_UNKNOWN * words:
            return []
        return [
            f"{self.name} cannot read {unknown / words:.0%} of the tokens: they are not in "
            "its vocabulary. It may be for another language."
        ]

    @cached_property
    def bears_low_precision(self) -> bool:
        if self.quick is None:
            return False
        exact = np.concatenate(self._probed)
        quick = np.concatenate(self.quick.scores(self.splitter.windows(PROBES)))
        return bool(np.abs(quick - exact).mean() <= _TOLERANCE * exact.std(axis=1).mean())

    @property
    def _fastest(self) -> Network:
        return self.quick if self.quick and self.bears_low_precision else self.exact

    @cached_property
    def _probed(self) -> list[Floats]:
        return self.exact.scores(self.splitter.windows(PROBES))

    def _tag_set(self, scores: Sequence[Floats]) -> TagSet:
        """Labels do not say whether a model writes BIO or IOB1, but the names that it opens do."""
        tags = TagSet(self.tags)
        if not self.may_be_iob1 or {tag.prefix for tag in self.tags} != set("BIO"):
            return tags
        with_b, with_i = tags.openings(each.argmax(axis=1) for each in self._probed)
        if abs(with_b - with_i) < _FEWEST_NAMES:
            with_b, with_i = tags.openings(each.argmax(axis=1) for each in (*self._probed, *scores))
        return replace(tags, is_iob1=with_i > 3 * with_b + 1)


def _margin(candidates: Candidates) -> float:
    return candidates[0].score - candidates[1].score if len(candidates) > 1 else inf
