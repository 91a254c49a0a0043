"""Where tokens stand in their original text."""

from typing import NamedTuple

from nermend.core.display import gap
from nermend.core.text import Tokens


class Passage(NamedTuple):
    """A text that begins ``start`` characters into its file."""

    text: str
    start: int
    offsets: tuple[tuple[int, int], ...]
    """The start and end of each token, counted from the start of the file too."""

    @classmethod
    def of_tokens(cls, tokens: Tokens) -> "Passage":
        """A text made up for tokens that came without one."""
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
