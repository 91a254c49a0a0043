"""The subword pieces that each word has in running text, and the windows that a model reads.

Tokenizers' own handling of split words cannot be trusted: many store ``add_prefix_space`` and
ignore it, and the rest put a space before every Chinese character. So a word is encoded behind an
anchor that stands for the text before it, and the anchor's pieces are taken off again. That needs
no offsets, so any tokenizer will do, and no piece lies across two words.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple

from nermend.core.display import gap
from nermend.core.documents import HIDDEN, Tokens

_LONGEST_WORD = 1000
"""In characters. Only a word's first piece is labelled, so the rest of such a word can go."""
_MOST_KNOWN = 50_000
_ANCHORS = {" ": ("a", "."), "": ("。", "中", ".")}
"""For each gap before a word. One that merges with the word gives way to the next."""

_WINDOW = 254
"""The pieces in a window of a sentence that must be cut. Taggers are tuned on short texts, and err
more in their last positions."""


class WordPieces(NamedTuple):
    pieces: list[int]
    first: int = 0
    """The piece that is labelled. Any before it are the space before the word."""


class Subwords:
    """Without ``running_text``, each word is encoded as if it opened the text."""

    def __init__(self, tokenizer: Any, *, running_text: bool = True) -> None:
        self.tokenizer, self._running_text = tokenizer, running_text
        (bare,), (framed,) = self._encode(["a"]), self._encode(["a"], framed=True)
        start = next(at for at in range(len(framed)) if framed[at : at + len(bare)] == bare)
        self.opening, self.closing = framed[:start], framed[start + len(bare) :]
        self.unknown: int = bare[0] if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self.padding: int = tokenizer.pad_token_id or 0
        self._known: dict[tuple[str | None, str], WordPieces] = {}
        self._control = set(tokenizer.all_special_ids)
        self._space = [] if marks_first_word(tokenizer) else self._encode(["a "])[0][len(bare) :]
        """A space as a piece of its own, unless that is how the tokenizer opens a word."""

    def split(self, sentences: Sequence[Tokens]) -> list[list[WordPieces]]:
        """At least one piece for each word, and never a control token."""
        placed = [list(zip(self._gaps(tokens), tokens, strict=True)) for tokens in sentences]
        if len(self._known) > _MOST_KNOWN:
            self._known = {}
        known = self._known
        new = dict.fromkeys(pair for pairs in placed for pair in pairs if pair not in known)
        for before in (None, *_ANCHORS):
            found = self._words([word for each, word in new if each == before], before)
            known.update(((before, word), pieces) for word, pieces in found.items())
        return [[known[pair] for pair in pairs] for pairs in placed]

    def count_unknown(self, sentences: Sequence[Tokens]) -> int:
        """How many of the words the vocabulary cannot spell. One of bytes spells them all."""
        unknown = self.tokenizer.unk_token_id
        return sum(unknown in word.pieces for words in self.split(sentences) for word in words)

    @cached_property
    def _reserved(self) -> int:
        """The piece for a hidden word: an unused one, else the mask, else the unknown one."""
        vocabulary = self.tokenizer.get_vocab()
        choices = *map(vocabulary.get, ("[unused0]", "[unused1]")), self.tokenizer.mask_token_id
        return next((int(id_) for id_ in choices if id_ is not None), self.unknown)

    def _gaps(self, tokens: Tokens) -> Iterator[str | None]:
        """What stands before each word: None at the start of the text."""
        last = ""
        for word in tokens:
            yield gap(last, word) if last and word and self._running_text else None
            last = word or last

    def _words(self, words: Sequence[str], before: str | None) -> dict[str, WordPieces]:
        texts = {word: "a" if word == HIDDEN else word[:_LONGEST_WORD] for word in words}
        encoded, found = self._after(texts.values(), before), {}
        for word, text in texts.items():
            ids = [self.unknown if id_ in self._control else id_ for id_ in encoded[text]]
            first = int(before == " " and len(ids) > 1 and ids[:1] == self._space)
            if word == HIDDEN:
                ids[first:] = [self._reserved]
            found[word] = WordPieces(ids or [self.unknown], first)
        return found

    def _after(self, words: Iterable[str], before: str | None) -> dict[str, list[int]]:
        """Each word's pieces after this gap, or its pieces alone if no anchor stays apart."""
        left, found = list(words), dict[str, list[int]]()
        for anchor, own in self._anchors.get(before, ()):
            encoded = self._encode([f"{anchor}{before}{word}" for word in left])
            for word, ids in zip(left, encoded, strict=True):
                if len(ids) > len(own) and ids[: len(own)] == own:
                    found[word] = ids[len(own) :]
            left = [word for word in left if word not in found]
        return found | dict(zip(left, self._encode(left), strict=True))

    @cached_property
    def _anchors(self) -> dict[str | None, list[tuple[str, list[int]]]]:
        """With their pieces. Unknown ones come last, as they swallow unknown characters."""
        return {
            before: sorted(
                zip(anchors, self._encode(anchors), strict=True),
                key=lambda anchor: self.tokenizer.unk_token_id in anchor[1],
            )
            for before, anchors in _ANCHORS.items()
        }

    def _encode(self, texts: Sequence[str], *, framed: bool = False) -> list[list[int]]:
        return encode(self.tokenizer, texts, framed=framed)


def encode(tokenizer: Any, texts: Sequence[str], *, framed: bool = False) -> list[list[int]]:
    if not texts:
        return []
    options = {"add_special_tokens": framed, "split_special_tokens": True, "verbose": False}
    return list(tokenizer(list(texts), **options)["input_ids"])


def marks_first_word(tokenizer: Any) -> bool:
    """Whether the first word of a text has the pieces that it would have after a space."""
    once, twice = encode(tokenizer, ["a", "a a"])
    return twice == once * 2


class Window(NamedTuple):
    pieces: list[int]
    firsts: list[int]
    """The place of the first piece of each word that this window labels."""
    ends: list[int]
    """The place after the last piece of each."""


class WindowSplitter:
    def __init__(self, subwords: Subwords, limit: int) -> None:
        self.subwords = subwords
        self.frame = len(subwords.opening), len(subwords.closing)
        """How many pieces open and close each window."""
        self._room = limit - sum(self.frame)

    def windows(self, sentences: Sequence[Tokens]) -> list[list[Window]]:
        """For each sentence, windows that between them label each word once, in order."""
        return [list(self._cut(words)) for words in self.subwords.split(sentences)]

    def _cut(self, words: Sequence[WordPieces]) -> Iterator[Window]:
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
