"""A tagger's output as columns, and the fitted resources by which it is read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, Self, TypeVar

import numpy as np

from nermend.core import Document
from nermend.core.text import batches, token_count
from nermend.extraction.clusters import clusters
from nermend.extraction.cues import SpanReader
from nermend.extraction.extents import Entities
from nermend.extraction.extractors import Extractors
from nermend.extraction.lexicon import Lexicon
from nermend.extraction.span_model import SpanModel
from nermend.extraction.tokens import TokenTable, WordLists
from nermend.learning.arrays import Ints
from nermend.learning.keys import hash_words
from nermend.scoring.type_maps import Rules

WINDOW_TOKENS = 200_000
FLOOR = 0.005
TAGGER = ""
"""The source whose output is repaired."""
OTHER, UNSEEN = -1, -2
"""In place of a label's number: a type that stands for none of the gold's, and one never seen."""

_T = TypeVar("_T")


@dataclass(frozen=True)
class Resources:
    """What the labelled text gave, for all the sources of evidence to share."""

    labels: tuple[str, ...]
    """The types that repair may give. With none, it gives the tagger's own."""
    types: Mapping[str, Rules]
    """For the tagger and each auxiliary source, the label that each of its types stands for."""
    lists: WordLists
    lexicon: Lexicon
    span_model: SpanModel | None
    extractors: Extractors | None
    floor: float = FLOOR
    """A rival that the span model finds less probable than this is no candidate."""


def windows(documents: Sequence[Document]) -> Iterator[slice]:
    """Runs of consecutive documents of bounded size, fixed by the input alone."""
    sizes = map(len, batches(documents, token_count, WINDOW_TOKENS))
    return starmap(slice, pairwise(accumulate(sizes, initial=0)))


def one_word(label: str) -> str:
    """A type as it stands in a feature's name."""
    return label.replace(" ", "\x1f")


class _Caching:
    def __init__(self) -> None:
        self._cache: dict[object, Any] = {}

    def cached(self, compute: Callable[[Self], _T]) -> _T:
        """What several steps need, worked out once."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        return self._cache[compute]  # type: ignore[no-any-return]


class Output(_Caching):
    """Some documents as the tagger left them. There is at least one sentence."""

    def __init__(
        self,
        documents: Sequence[Document],
        lists: WordLists,
        *,
        per_document: bool,
        list_size: int,
        rules: Rules | None = None,
    ) -> None:
        """``list_size`` candidates of each sentence are weighed. ``rules`` is the user's map."""
        super().__init__()
        self.list_size, self.rules = list_size, rules or {}
        self._windows = (
            [slice(n, n + 1) for n in range(len(documents))]
            if per_document
            else [*windows(documents)]
        )
        sizes = [window.stop - window.start for window in self._windows]
        self.text = text = TokenTable(documents, lists, np.arange(len(sizes)).repeat(sizes))
        self.reader = SpanReader(text)
        self.spans = [span for sentence in text.sentences for span in sentence.spans]
        self.types = sorted({span.label for span in self.spans})
        numbers = {label: number for number, label in enumerate(self.types)}
        self.entities = Entities.of(text, (each.spans for each in text.sentences), numbers)
        """The spans, whose labels count in ``types``."""

    def mapped(self, label: str) -> str:
        """A type after the user's map; empty if that ignores it."""
        return self.rules.get(label, label) or ""

    @cached_property
    def scopes(self) -> Ints:
        """(3, sentences): the document, the cluster of documents on one subject, and the window."""
        text, found = self.text, list[int]()
        for window in self._windows:
            texts = [[s.tokens for s in each.sentences] for each in text.documents[window]]
            found += (window.start + n for n in (clusters(texts) if len(texts) > 1 else [0]))
        return np.array([text.document_of, np.array(found)[text.document_of], text.window_of])


class Context(_Caching):
    """An output in the gold's types."""

    def __init__(self, output: Output, resources: Resources) -> None:
        super().__init__()
        self.output, self.text, self.resources = output, output.text, resources
        self.labels = list(resources.labels)
        """The gold's types, and then any that only the tagger may give."""
        if not self.labels:
            listed = (
                c.spans for s in self.text.sentences for c in s.candidates[: output.list_size]
            )
            types = {span.label for spans in listed for span in spans}.union(output.types)
            self.labels = sorted(set(map(output.mapped, types)) - {""})
        self.givable = len(self.labels)
        self.labels += sorted({*filter(None, resources.types[TAGGER].values())} - {*self.labels})
        self._numbers = {label: number for number, label in enumerate(self.labels)}
        self.names = list(map(one_word, self.labels))
        self.keys = hash_words([*self.names, ""])

        self.numbers = self.numbered(output.types)[output.entities.labels]
        """Of each of the output's entities."""
        self.own = output.entities._replace(labels=self.numbers).take(self.numbers >= 0)

    def number(self, label: str, source: str = TAGGER) -> int:
        """Of the label that one of a source's types stands for."""
        types = self.resources.types
        name = self.output.mapped(label)
        name = types.get(source, types[TAGGER]).get(name, name) or ""
        return self._numbers.get(name, UNSEEN) if name else OTHER

    def numbered(self, labels: Sequence[str]) -> Ints:
        return np.array([self.number(label) for label in labels], np.intp)
