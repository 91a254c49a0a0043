"""What every reader yields and every writer takes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple

from nermend.core import Sentence, Span
from nermend.core.text import Tokens
from nermend.formats.passages import Passage


class Content(StrEnum):
    """What a file may hold besides its words and one layer of names."""

    NESTED = "nested"
    ADJACENT = "adjacent"
    """The boundary between two names of one type that touch."""
    CANDIDATES = "candidates"
    SCORES = "scores"
    COLUMNS = "columns"
    FIELDS = "fields"
    DOCUMENTS = "documents"
    OTHER = "other"


class Stretch(NamedTuple):
    """A name by its characters."""

    start: int
    end: int
    label: str


class Skipped(NamedTuple):
    """The text of a record whose entities mean nothing, such as a task that nobody labelled."""

    text: str
    line: int
    reason: str
    """Words that follow "task" or "Doc"."""


class Answer(NamedTuple):
    """How a language model's answer was read."""

    line: int
    excerpt: str
    is_readable: bool
    is_looping: bool
    has_borrowed_text: bool = False
    """Whether it came without its text, and was paired with the gold's."""


@dataclass(slots=True)
class Record:
    """What a file keeps together: the rows of a sentence, a line of JSON, a brat document.

    Only the reader that made it may change it. It is not frozen, as that is slow to build.
    """

    sentences: tuple[Sentence, ...]
    """Empty for what holds no tokens but must be written back, such as a file's last lines."""
    markers: int = 0
    """How many documents start just before it."""
    passage: Passage | None = None
    """Its text, with the offsets of the tokens of all its sentences, if the file has a text."""
    has_tokens: bool = True
    """False if the file has only text, so that the tokens and sentence breaks are ours."""
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """Further values with one for each token, such as parts of speech."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """Further JSON values about the whole record, such as its id."""
    other: tuple[str, ...] = ()
    """What else only ``raw`` holds, in words for a message, such as "relations"."""
    raw: Any = None
    """Whatever its own format needs to write it back as it was."""
    is_edited: bool = False
    """Whether its names must be written anew, because ``raw`` no longer spells them."""
    tags: Sequence[str] | None = None
    """Its tags as the file spells them, for conlleval's accuracy."""
    path: Path | None = None
    """Its file, if that is one of a folder."""
    skipped: Skipped | None = None
    """Given if it is passed over. It then has no sentences, unless it repeats an earlier one."""
    has_scores: bool = False
    """Whether its file gives entities scores, though this record may have none."""
    answer: Answer | None = None
    """Given if its names are those of a language model's answer."""

    @property
    def is_blank(self) -> bool:
        """Whether it is a record like the others, but for a text without tokens."""
        return not self.sentences and self.passage is not None

    @property
    def line(self) -> int | None:
        if self.sentences:
            return self.sentences[0].line
        return self.skipped.line if self.skipped else None

    @property
    def tokens(self) -> Tokens:
        """As its file spells them."""
        if len(self.sentences) == 1:
            return self.sentences[0].verbatim
        return tuple(chain.from_iterable(sentence.verbatim for sentence in self.sentences))

    @property
    def names(self) -> list[Span]:
        """Every name, as positions in ``tokens``."""
        if len(self.sentences) == 1:
            return list(self.sentences[0].names)
        return [span.shifted(first) for first, each in self._placed() for span in each.names]

    @property
    def text(self) -> Passage:
        """Its passage or, where the file has none, one made up from the tokens."""
        return self.passage or Passage.of_tokens(self.tokens)

    @property
    def stretches(self) -> list[Stretch]:
        """Every name, with offsets that count as those of ``text`` do."""
        offsets = self.text.offsets
        return [Stretch(offsets[s.start][0], offsets[s.end - 1][1], s.label) for s in self.names]

    @property
    def scores(self) -> list[float | None]:
        """One for each of ``names``."""
        spans = (span for sentence in self.sentences for span in sentence.names)
        return [None if span.score is None else float(span.score) for span in spans]

    def with_sentences(self, sentences: Iterable[Sentence]) -> "Record":
        """The record with another tagging of the same tokens."""
        new = tuple(sentences)
        differs = any(a.names != b.names for a, b in zip(self.sentences, new, strict=True))
        return replace(self, sentences=new, is_edited=self.is_edited or differs)

    def passed_over(self) -> "Record":
        """Only what writes it back, if it repeats an earlier record."""
        if not (self.skipped and self.sentences):
            return self
        return Record((), raw=self.raw, path=self.path, skipped=self.skipped)

    def by_sentence(self, *, repeat_fields: bool = False) -> Iterable["Record"]:
        """A record for each sentence. The first takes the markers and the fields."""
        return (self,) if len(self.sentences) <= 1 else self._split(repeat_fields)

    def _split(self, repeat_fields: bool) -> Iterator["Record"]:
        for first, sentence in self._placed():
            own = slice(first, first + len(sentence.tokens))
            yield Record(
                (sentence,),
                0 if first else self.markers,
                self.passage and self.passage.around(own),
                self.has_tokens,
                {name: values[own] for name, values in self.columns.items()},
                self.fields if repeat_fields or not first else {},
            )

    def _placed(self) -> Iterator[tuple[int, Sentence]]:
        firsts = accumulate((len(sentence.tokens) for sentence in self.sentences), initial=0)
        return zip(firsts, self.sentences, strict=False)
