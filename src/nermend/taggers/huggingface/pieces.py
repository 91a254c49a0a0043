"""From words to the windows of subword pieces that a model reads."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from nermend.core.text import Tokens
from nermend.taggers.huggingface.subwords import Subwords, Word

_WINDOW = 254
"""The pieces in a window of a sentence that must be cut. Taggers are tuned on short texts, and err
more in their last positions."""


class Window(NamedTuple):
    pieces: list[int]
    firsts: list[int]
    """The place of the first piece of each word that this window labels."""
    ends: list[int]
    """The place after the last piece of each."""


class Splitter:
    def __init__(self, subwords: Subwords, limit: int) -> None:
        self.subwords = subwords
        self.frame = len(subwords.opening), len(subwords.closing)
        """How many pieces open and close each window."""
        self._room = limit - sum(self.frame)

    def windows(self, sentences: Sequence[Tokens]) -> list[list[Window]]:
        """For each sentence, windows that between them label each word once, in order."""
        return [list(self._cut(words)) for words in self.subwords.split(sentences)]

    def _cut(self, words: Sequence[Word]) -> Iterator[Window]:
        most = max(1, min(self._room, _WINDOW) // 4)
        kept = [word.pieces[: word.first + most] for word in words]
        places = [0, *accumulate(map(len, kept))]
        room = self._room if places[-1] <= self._room else min(self._room, _WINDOW)
        opening, closing = self.subwords.opening, self.subwords.closing
        context, done = room // 4, 0
        while done < len(words):
            start = bisect_left(places, min(places[done] - context, places[-1] - room))
            end = bisect_right(places, places[start] + room) - 1
            last = end if end == len(words) else bisect_right(places, places[end] - context) - 1
            last, shift = max(last, done + 1), len(opening) - places[start]
            yield Window(
                [*opening, *chain.from_iterable(kept[start:end]), *closing],
                [places[at] + words[at].first + shift for at in range(done, last)],
                [place + shift for place in places[done + 1 : last + 1]],
            )
            done = last
