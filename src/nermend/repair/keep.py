"""The types and names that a user does not want changed."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from nermend.core import Sentence
from nermend.core.strings import squeezed
from nermend.repair.changes import TYPES, Change


class Keep:
    """A kept type neither loses nor gains a name. A kept name's words keep their tags."""

    def __init__(self, values: Iterable[str], types: Collection[str]) -> None:
        known = {squeezed(label) for label in types}
        self._types: set[str] = set()
        self._names: dict[str, str] = {}
        for value in values:
            parts = value.split(",")  # a list if it has a type; else a name such as "Acme, Inc."
            for part in parts if any(squeezed(part) in known for part in parts) else [value]:
                if squeezed(part) in known:
                    self._types.add(squeezed(part))
                elif squeezed(part):
                    self._names[squeezed(part)] = part.strip()
        self._prefixes = {key[:end] for key in self._names for end in range(1, len(key) + 1)}
        self._longest = max(map(len, self._names), default=0)

    def forbids(self, change: Change, rename: Callable[[str], str | None]) -> bool:
        """A type may be kept by the tagger's name for it, or by the gold's. Only the first stops an
        entity from getting the gold's name."""
        if not (self._types or self._names):
            return False
        olds = [span.label for span in change.removed]
        if change.stage == TYPES and change.added:
            return squeezed(olds[0]) in self._types
        labels = *olds, *filter(None, map(rename, olds)), *(span.label for span in change.added)
        if not self._types.isdisjoint(map(squeezed, labels)):
            return True
        starts = range(max(0, change.start - self._longest), change.end)
        return any(end > change.start for _, end in self._found(change.sentence.tokens, starts))

    def unmatched(self, sentences: Iterable[Sentence]) -> list[str]:
        """The values that are no type and stand nowhere in the text: probably misspelt."""
        missing = dict(self._names)
        for sentence in sentences:
            if not missing:
                break
            for key, _ in self._found(sentence.tokens, range(len(sentence.tokens))):
                missing.pop(key, None)
        return list(missing.values())

    def _found(self, tokens: Sequence[str], starts: range) -> Iterator[tuple[str, int]]:
        for start in starts:
            key = ""
            for at in range(start, len(tokens)):
                key += squeezed(tokens[at])
                if key not in self._prefixes:
                    break
                if key in self._names:
                    yield key, at + 1
