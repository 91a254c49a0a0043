"""What every reader yields and every writer takes, and how its entities were revised."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from nermend.core import InputError, Sentence, Span
from nermend.core.display import gap, is_unspaced
from nermend.core.documents import TokenOffsets, Tokens

STILL_NEEDED = "a relation, event or chain refers to it"


class OwnText(TypedDict, total=False):
    """What a sentence keeps of a passage."""

    text: str | None
    offsets: TokenOffsets | None


class TokenisedText(NamedTuple):
    """A text that begins ``start`` characters into its file."""

    text: str
    start: int
    offsets: TokenOffsets
    """The start and end of each token, counted from the start of the file too."""

    @classmethod
    def of_tokens(cls, tokens: Tokens) -> "TokenisedText":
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

    def around(self, tokens: slice) -> "TokenisedText":
        """The part from the first of these tokens to the last."""
        offsets = self.offsets[tokens]
        return TokenisedText(self.between(offsets[0][0], offsets[-1][1]), offsets[0][0], offsets)


def own_text(passage: TokenisedText | None, start: int, end: int) -> OwnText:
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


def locate_tokens(
    text: str | None, tokens: Sequence[str], visible: Callable[[str], str] = str.strip
) -> TokenisedText | None:
    """The tokens' places in the text, if nothing else in it is visible."""
    if text is None:
        return None
    offsets, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or visible(text[end:start]):
            return None
        offsets.append((start, end := start + len(token)))
    return None if visible(text[end:]) else TokenisedText(text, 0, tuple(offsets))


class Content(StrEnum):
    """What a file may hold besides its words and one layer of entities."""

    NESTED = "nested"
    ADJACENT = "adjacent"
    """The boundary between two entities of one type that touch."""
    CANDIDATES = "candidates"
    SCORES = "scores"
    COLUMNS = "columns"
    FIELDS = "fields"
    DOCUMENTS = "documents"
    OTHER = "other"


class CharSpan(NamedTuple):
    """An entity by its characters."""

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
    passage: TokenisedText | None = None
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
    """Whether its entities must be written anew, because ``raw`` no longer spells them."""
    tags: Sequence[str] | None = None
    """Its tags as the file spells them, for conlleval's accuracy."""
    path: Path | None = None
    """Its file, if that is one of a folder."""
    skipped: Skipped | None = None
    """Given if it is passed over. It then has no sentences, unless it repeats an earlier one."""
    has_scores: bool = False
    """Whether its file gives entities scores, though this record may have none."""
    answer: Answer | None = None
    """Given if its entities are those of a language model's answer."""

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
        """Every entity, as positions in ``tokens``."""
        if len(self.sentences) == 1:
            return list(self.sentences[0].names)
        return [span.shifted(first) for first, each in self._placed() for span in each.names]

    @property
    def text(self) -> TokenisedText:
        """Its passage or, where the file has none, one made up from the tokens."""
        return self.passage or TokenisedText.of_tokens(self.tokens)

    @property
    def stretches(self) -> list[CharSpan]:
        """Every entity, with offsets that count as those of ``text`` do."""
        offsets = self.text.offsets
        return [CharSpan(offsets[s.start][0], offsets[s.end - 1][1], s.label) for s in self.names]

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


class Revision(NamedTuple):
    heirs: list[CharSpan | None]
    """For each old entity: itself, the entity that it was changed into, or None if it is gone."""
    added: list[CharSpan]


def match_revisions(old: Sequence[CharSpan], new: Iterable[CharSpan]) -> Revision:
    """A changed entity's heir has the same extent or, failing that, overlaps it."""
    now = set(new)
    heirs = {name: name for name in old if name in now}
    spare: dict[tuple[int, int], list[CharSpan]] = {}
    for name in sorted(now - heirs.keys(), reverse=True):
        spare.setdefault(name[:2], []).append(name)
    for name in sorted(set(old) - now):
        if spare.get(name[:2]):
            heirs[name] = spare[name[:2]].pop()
    added, rest = [], sorted((name for names in spare.values() for name in names), reverse=True)
    for name in sorted(set(old) - heirs.keys()):
        while rest and rest[-1].end <= name.start:
            added.append(rest.pop())
        if rest and rest[-1].start < name.end:
            heirs[name] = rest.pop()
    return Revision([heirs.get(name) for name in old], [*added, *reversed(rest)])


def still_needed(record: Record, name: CharSpan) -> InputError:
    return InputError(
        f"a name of type {name.label} is to go, but {STILL_NEEDED}",
        "Write another format, or leave the type as it is (in repair, with --keep)",
        line=record.sentences[0].line,
    )


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Replace stretches that do not overlap. Insertions at one place keep their order."""
    ordered = [(0, 0, ""), *sorted(edits, key=lambda edit: edit[:2]), (len(text), len(text), "")]
    return "".join(new + text[end:until] for (_, end, new), (until, _, _) in pairwise(ordered))


def has_twins(sentence: Sentence) -> bool:
    """Whether two entities of one type touch, so that IO tags would join them."""
    return any(a.end == b.start and a.label == b.label for a, b in pairwise(sentence.spans))


def has_scores(sentence: Sentence) -> bool:
    for span in sentence.names:  # noqa: SIM110  # a generator takes three times as long
        if span.score is not None:
            return True
    return False
