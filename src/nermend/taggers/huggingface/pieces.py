"""From words to the windows of subword pieces that a model reads."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

from nermend.core.text import Tokens
from nermend.taggers.base import HIDDEN

_WINDOW = 254
"""The pieces in a window of a sentence that must be cut. Taggers are tuned on short texts, and err
more in their last positions."""
_LONGEST_WORD = 1000
"""In characters. Only a word's first piece is labelled, so the rest of such a word can go."""


class Window(NamedTuple):
    pieces: list[int]
    firsts: list[int]
    """The place of the first piece of each word that this window labels."""


class Splitter:
    """Words are encoded one at a time, as pre-split text is, so any tokenizer will do."""

    def __init__(self, tokenizer: Any, limit: int) -> None:
        self._tokenizer = tokenizer
        bare, framed = (self._encode(["a"], framed)[0] for framed in (False, True))
        start = next(at for at in range(len(framed)) if framed[at : at + len(bare)] == bare)
        self._opening, self._closing = framed[:start], framed[start + len(bare) :]
        self._room = limit - len(self._opening) - len(self._closing)
        self.unknown: int = bare[0] if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self.padding: int = tokenizer.pad_token_id or 0
        self.frame = len(self._opening), len(self._closing)
        """How many pieces open and close each window."""

    @cached_property
    def reserved(self) -> int:
        """The piece for a hidden word: an unused one, else the mask, else the unknown one."""
        vocabulary = self._tokenizer.get_vocab()
        choices = *map(vocabulary.get, ("[unused0]", "[unused1]")), self._tokenizer.mask_token_id
        return next((int(id_) for id_ in choices if id_ is not None), self.unknown)

    def pieces(self, words: Iterable[str]) -> dict[str, list[int]]:
        """At least one piece for each word, and never a control token."""
        distinct, control = list(dict.fromkeys(words)), set(self._tokenizer.all_special_ids)
        encoded = self._encode([word[:_LONGEST_WORD] for word in distinct], False)
        most = max(1, min(self._room, _WINDOW) // 4)
        pieces = {
            word: [self.unknown if id_ in control else id_ for id_ in ids[:most]] or [self.unknown]
            for word, ids in zip(distinct, encoded, strict=True)
        }
        if HIDDEN in pieces:
            pieces[HIDDEN] = [self.reserved]
        return pieces

    def windows(self, sentences: Sequence[Tokens]) -> list[list[Window]]:
        """For each sentence, windows that between them label each word once, in order."""
        pieces = self.pieces(chain.from_iterable(sentences))
        return [list(self._cut([pieces[word] for word in tokens])) for tokens in sentences]

    def _cut(self, words: Sequence[list[int]]) -> Iterator[Window]:
        places = [0, *accumulate(map(len, words))]
        room = self._room if places[-1] <= self._room else min(self._room, _WINDOW)
        context, done = room // 4, 0
        while done < len(words):
            start = bisect_left(places, min(places[done] - context, places[-1] - room))
            end = bisect_right(places, places[start] + room) - 1
            last = end if end == len(words) else bisect_right(places, places[end] - context) - 1
            last, shift = max(last, done + 1), len(self._opening) - places[start]
            pieces = [*self._opening, *chain.from_iterable(words[start:end]), *self._closing]
            yield Window(pieces, [place + shift for place in places[done:last]])
            done = last

    def _encode(self, words: Sequence[str], framed: bool) -> list[list[int]]:
        if not words:
            return []
        options = {"add_special_tokens": framed, "split_special_tokens": True, "verbose": False}
        encoded = self._tokenizer([[word] for word in words], is_split_into_words=True, **options)
        return list(encoded["input_ids"])
