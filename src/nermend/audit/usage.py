"""How a corpus labels the same stretch of words elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from nermend.audit.edits import Names
from nermend.core import Document
from nermend.core.overlaps import counted_from, overlapping
from nermend.core.strings import StringFinder, folded
from nermend.core.text import Tokens


class Usage:
    """Whole stretches are compared: that "China" is a place says nothing of "China Airlines"."""

    def __init__(self, documents: Sequence[Document], strings: Iterable[Tokens]) -> None:
        """Only the case-folded ``strings`` are counted."""
        self._sentences = [(n, s) for n, d in enumerate(documents) for s in d.sentences]
        self._counts: dict[tuple[int | None, Tokens], Counter[Names]] = defaultdict(Counter)
        self._own: dict[tuple[int, int, int], Names] = {}
        finder = StringFinder(strings)
        for index, (document, sentence) in enumerate(self._sentences):
            lower, cover = folded(sentence.tokens), sentence.cover()
            for start, end in finder.find(lower):
                names = overlapping(cover, start, end)
                # Neither a part of a longer name nor an ordinary word says what the name is.
                is_part = any(name.start < start or end < name.end for name in names)
                if not is_part and (names or not sentence.tokens[start].islower()):
                    self._own[index, start, end] = reading = counted_from(start, names)
                    for scope in (document, None):
                        self._counts[scope, lower[start:end]][reading] += 1

    def others(self, index: int, start: int, end: int) -> tuple[Counter[Names], Counter[Names]]:
        """The readings of these words elsewhere in the document, and in the other documents."""
        document, sentence = self._sentences[index]
        string = folded(sentence.tokens[start:end])
        near, everywhere = (self._counts.get((s, string), Counter()) for s in (document, None))
        own = self._own.get((index, start, end))
        return near - Counter([] if own is None else [own]), everywhere - near
