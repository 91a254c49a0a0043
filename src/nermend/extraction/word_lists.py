"""The word lists of the name parser and the nominal tagger, and finding their entries in text."""

from collections.abc import Iterable, Iterator, Sequence

from nermend.languages import Language, read_table


def read_lists(language: Language, topic: str = "") -> dict[str, tuple[str, ...]]:
    """The entries of each list. Unlike the keys of ``word_classes``, they keep their spaces."""
    return {
        name: tuple(" ".join(entry.split()) for entry in entries.split(",") if entry.strip())
        for name, entries in read_table(language, topic).items()
    }


def joiner_of(language: Language) -> str:
    return "" if language is Language.CHINESE else " "


class EntryFinder:
    """Finds entries in joined tokens, so that Chinese may come as characters or as words."""

    def __init__(self, entries: Iterable[str], joiner: str) -> None:
        self._entries, self._joiner = frozenset(entries), joiner
        self._endings = {
            entry[at:]
            for entry in self._entries
            for at in range(len(entry))
            if not at or not joiner or entry[at - 1] == joiner
        }

    def ending_at(self, lower: Sequence[str], end: int) -> tuple[int, str]:
        """The start and text of the longest entry that ends at ``end``; no text if none does."""
        found, start = (end, ""), end - 1
        text = lower[start] if end else ""
        while text in self._endings:
            if text in self._entries:
                found = start, text
            if not start or not lower[start - 1]:
                break
            start -= 1
            text = lower[start] + self._joiner + text
        return found

    def find(self, lower: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """The start, end and text of the longest entry that ends at each token."""
        endings = self._endings
        for end in [end for end, word in enumerate(lower, start=1) if word in endings]:
            start, text = self.ending_at(lower, end)
            if text:
                yield start, end, text
