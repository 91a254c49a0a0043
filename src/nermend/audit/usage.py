"""How a corpus labels the same words, and words in the same places, elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from nermend.audit.edits import Edit, Names, find_edits
from nermend.core import Document, Sentence
from nermend.core.overlaps import counted_from, overlapping
from nermend.core.strings import StringFinder, folded
from nermend.core.text import Tokens
from nermend.languages.shapes import shape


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
                is_known = not is_part and sentence.unlabelled.isdisjoint(range(start, end))
                if is_known and (names or not sentence.tokens[start].islower()):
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

    def edits(self) -> Iterator[Edit]:
        """Where a string has not its commonest reading. Its own document counts twice."""
        for (index, start, end), own in self._own.items():
            near, far = self.others(index, start, end)
            counts = near + near + far
            for usual, count in counts.most_common(1):
                if count > counts[own]:
                    old, new = (counted_from(-start, names) for names in (own, usual))
                    yield from find_edits(index, self._sentences[index][1], old, set(new))


class TokenUsage:
    """The types that one document gives to each word, and to words of a shape beside each."""

    def __init__(self, document: Document) -> None:
        self._counts: dict[Tokens, Counter[str | None]] = defaultdict(Counter)
        for sentence in document.sentences:
            for at, span in enumerate(sentence.cover()):
                for key in () if at in sentence.unlabelled else _keys(sentence, at):
                    self._counts[key][span.label if span else None] += 1

    def support(self, sentence: Sentence, edit: Edit) -> list[float]:
        """In each set of like tokens, the share with the new type less that with the old."""
        return [
            (counts[new] - counts[old] + 1) / (counts.total() - 0.5)  # without the token itself
            for at, old, new in edit.changes()
            for counts in map(self._counts.__getitem__, _keys(sentence, at))
        ]


def _keys(sentence: Sentence, at: int) -> list[Tokens]:
    word = sentence.tokens[at]
    left, right = (folded(sentence.tokens[n : n + 1]) for n in (at - 1, at + 1))
    return [("is", word.casefold()), ("after", shape(word), *left), ("before", shape(word), *right)]
