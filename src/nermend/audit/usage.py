"""How a corpus labels the same string elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from nermend.core import Document, Span
from nermend.core.strings import StringFinder
from nermend.core.text import Tokens
from nermend.extraction.lexicon import NO_NAME, folded


class Usage:
    def __init__(self, documents: Sequence[Document], strings: Iterable[Tokens]) -> None:
        """Only the case-folded ``strings`` are counted."""
        self._sentences = [(n, s) for n, d in enumerate(documents) for s in d.sentences]
        self._counts: dict[tuple[int | None, Tokens], Counter[str]] = defaultdict(Counter)
        self._labels: dict[tuple[int, int, int], str] = {}
        finder = StringFinder(strings)
        for index, (document, sentence) in enumerate(self._sentences):
            lower, cover = folded(sentence.tokens), sentence.cover()
            names = {(span.start, span.end): span.label for span in sentence.spans}
            for start, end in finder.find(lower):
                # Neither a part of a longer name nor an ordinary word says what the name is.
                is_plain = not any(cover[start:end]) and not sentence.tokens[start].islower()
                if (label := names.get((start, end), NO_NAME)) or is_plain:
                    self._labels[index, start, end] = label
                    for scope in (document, None):
                        self._counts[scope, lower[start:end]][label] += 1

    def others(self, index: int, span: Span) -> tuple[Counter[str], Counter[str]]:
        """The labels of these words elsewhere in the document, and in the other documents."""
        document, sentence = self._sentences[index]
        string = folded(sentence.words(span))
        near, everywhere = (self._counts.get((s, string), Counter()) for s in (document, None))
        own = self._labels.get((index, span.start, span.end))
        return near - Counter([] if own is None else [own]), everywhere - near
