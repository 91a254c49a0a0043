"""Where tokens stand in their original text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

from nermend.core.display import gap, is_unspaced
from nermend.core.text import TokenOffsets, Tokens


class OwnText(TypedDict, total=False):
    """What a sentence keeps of a passage."""

    text: str | None
    offsets: TokenOffsets | None


class Passage(NamedTuple):
    """A text that begins ``start`` characters into its file."""

    text: str
    start: int
    offsets: TokenOffsets
    """The start and end of each token, counted from the start of the file too."""

    @classmethod
    def of_tokens(cls, tokens: Tokens) -> "Passage":
        """A text made up for tokens that came without one."""
        if all(tokens) and ((text := " ".join(tokens)).isascii() or not is_unspaced(text)):
            spaced, end = [], -1
            for token in tokens:
                spaced.append((end + 1, end := end + 1 + len(token)))
            return cls(text, 0, tuple(spaced))
        parts, offsets, end = [], [], 0
        for last, token in zip(("", *tokens), tokens, strict=False):
            parts.append(gap(last, token) + token)
            end += len(parts[-1])
            offsets.append((end - len(token), end))
        return cls("".join(parts), 0, tuple(offsets))

    def between(self, start: int, end: int) -> str:
        return self.text[start - self.start : end - self.start]

    def around(self, tokens: slice) -> "Passage":
        """The part from the first of these tokens to the last."""
        offsets = self.offsets[tokens]
        return Passage(self.between(offsets[0][0], offsets[-1][1]), offsets[0][0], offsets)


def own_text(passage: Passage | None, start: int, end: int) -> OwnText:
    """For a sentence of the tokens from ``start`` to ``end``, with the spacing that follows it."""
    if passage is None:
        return {}
    text, base, offsets = passage
    first = offsets[start][0] if start else base
    last = offsets[end][0] if end < len(offsets) else base + len(text)
    own = offsets[start:end]
    if first:
        own = tuple([(a - first, b - first) for a, b in own])
    return {"text": passage.between(first, last), "offsets": own}


def passage_of(
    text: str | None, tokens: Sequence[str], visible: Callable[[str], str] = str.strip
) -> Passage | None:
    """The tokens' places in the text, if nothing else in it is visible."""
    if text is None:
        return None
    offsets, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or visible(text[end:start]):
            return None
        offsets.append((start, end := start + len(token)))
    return None if visible(text[end:]) else Passage(text, 0, tuple(offsets))
