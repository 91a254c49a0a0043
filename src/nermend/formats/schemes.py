"""Tag schemes: between sequences of tags and spans."""

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from nermend.core import Span

UNTYPED = "ENTITY"
"""The type of a name whose tags are plain ``B`` and ``I``."""

_PREFIXED = re.compile(r"([BIESLUM])(?:-(\S(?:.*\S)?))?")
# A type with no prefix. B_PER and PER_B are prefixed tags misspelt, and must not pass as types.
_BARE = re.compile(r"(?![BIESLUM]_)[^\W\d]\w+(?<!_[BIESLUM])")
_TAG_NEXT = r"(?=[BIESLUM]-\S|O(?:\Z|[|+#;, ]))"
STACKER = re.compile(rf"[|+#;,]{_TAG_NEXT}")
"""What parts the tags of one token that lies in several entities, as in ``I-ORG|B-LOC``."""
TAG_ROW = re.compile(rf"(?:O|[BIESLUM]-.+),? {_TAG_NEXT}")
"""The start of a whole sentence's tags."""
OPENERS, CLOSERS = frozenset("BSU"), frozenset("ESLU")


class Scheme(StrEnum):
    IO = "io"
    IOB1 = "iob1"
    BIO = "bio"
    BIOES = "bioes"
    BILOU = "bilou"
    BMES = "bmes"


# The prefixes of a lone token, and of the first, inner and last tokens of a longer name.
_PREFIXES = {
    Scheme.IO: "IIII",
    Scheme.IOB1: "IIII",
    Scheme.BIO: "BBII",
    Scheme.BIOES: "SBIE",
    Scheme.BILOU: "UBIL",
    Scheme.BMES: "SBME",
}


class Tag(NamedTuple):
    prefix: str
    label: str


OUTSIDE = Tag("O", "")


class Form(NamedTuple):
    """All that tells which schemes a name's tags fit."""

    prefixes: str
    touches_twin: bool


class Chunk(NamedTuple):
    """A name as conlleval reads it, with the prefixes that spelt it."""

    span: Span
    prefixes: str
    touches_twin: bool
    """Whether a name of the same type ends where this one starts."""

    @property
    def form(self) -> Form:
        return Form(self.prefixes, self.touches_twin)


@lru_cache(maxsize=4096)
def parse_tag(text: str) -> Tag | None:
    """Split a tag at its first hyphen; None if it belongs to no scheme."""
    if text == "O":
        return OUTSIDE
    match = _PREFIXED.fullmatch(text)
    return Tag(match[1], match[2] or UNTYPED) if match else None


def spelt(tag: Tag) -> str:
    return f"{tag.prefix}-{tag.label}" if tag.label else tag.prefix


@lru_cache(maxsize=4096)
def is_label(text: str) -> bool:
    """Whether a type can be written in a tag."""
    is_several = STACKER.search(text) or TAG_ROW.match(f"B-{text}")
    return text.isprintable() and parse_tag(f"B-{text}") is not None and not is_several


def is_bare_type(text: str) -> bool:
    """Whether this could be a type used as a tag, as in IO files that write PERSON for I-PERSON."""
    return _BARE.fullmatch(text) is not None


def continues(last: Tag, tag: Tag) -> bool:
    """Whether conlleval reads two neighbouring tags as parts of one name."""
    return last.label == tag.label != "" and not (tag.prefix in OPENERS or last.prefix in CLOSERS)


def chunks(tags: Sequence[Tag]) -> list[Chunk]:
    """Read tags as conlleval does: any tag that cannot continue a name opens one."""
    found: list[Chunk] = []
    prefixes: list[str] = []
    start, label, twin = 0, "", False
    for position, tag in enumerate((*tags, OUTSIDE)):
        if label and continues(tags[position - 1], tag):
            prefixes.append(tag.prefix)
        elif label or tag.label:
            if label:
                found.append(_chunk(start, position, label, "".join(prefixes), twin))
            start, label, prefixes, twin = position, tag.label, [tag.prefix], tag.label == label
    return found


@lru_cache(maxsize=2**14)
def _chunk(start: int, end: int, label: str, prefixes: str, twin: bool) -> Chunk:
    """The same few recur, and are immutable."""
    return Chunk(Span(start, end, label), prefixes, twin)


def unstack(stacks: Sequence[Sequence[Tag]]) -> list[list[Tag]]:
    """Deal each token's tags into rows, each tag into the row of the entity that it continues."""
    rows: list[list[Tag]] = []
    for at, stack in enumerate(stacks):
        opening = []
        for tag in stack:
            going = (r for r in rows if at and r[at] is OUTSIDE and continues(r[at - 1], tag))
            if row := next(going, None):
                row[at] = tag
            else:
                opening.append(tag)
        for tag in opening:
            if not (row := next((each for each in rows if each[at] is OUTSIDE), None)):
                rows.append(row := [OUTSIDE] * len(stacks))
            row[at] = tag
    return rows


def is_well_formed(chunk: Chunk | Form, scheme: Scheme) -> bool:
    return chunk.prefixes == prefixes_of(len(chunk.prefixes), chunk.touches_twin, scheme)


def infer_scheme(found: Mapping[Form, int], usual: Scheme | None = None) -> Scheme:
    """The scheme of a column, from how many of its names have each form.

    A few names may fit several schemes, and then the ``usual`` one wins.
    """
    evident = _evident_scheme(found)
    return _best_fit((usual, evident), found) if usual else evident


def _best_fit(schemes: Sequence[Scheme], found: Mapping[Form, int]) -> Scheme:
    return max(schemes, key=lambda s: sum(n for f, n in found.items() if is_well_formed(f, s)))


def _evident_scheme(found: Mapping[Form, int]) -> Scheme:
    strays = sum(found.values()) / 10  # so few signs of a scheme are the tagger's mistakes
    if sum(n for form, n in found.items() if form.prefixes[-1] in CLOSERS) > strays:
        return _best_fit((Scheme.BIOES, Scheme.BILOU, Scheme.BMES), found)
    opened_by_b = [form for form in found if form.prefixes[0] == "B"]
    if not found or sum(found[form] for form in opened_by_b if not form.touches_twin) > strays:
        return Scheme.BIO
    return Scheme.IOB1 if opened_by_b else Scheme.IO


def to_tags(spans: Iterable[Span], length: int, scheme: Scheme) -> list[Tag]:
    tags = [OUTSIDE] * length
    for span in spans:
        twin = span.start > 0 and tags[span.start - 1].label == span.label
        prefixes = prefixes_of(span.end - span.start, twin, scheme)
        tags[span.start : span.end] = [Tag(prefix, span.label) for prefix in prefixes]
    return tags


def prefixes_of(length: int, touches_twin: bool, scheme: Scheme) -> str:
    lone, first, inner, last = tuple(_PREFIXES[scheme])
    if scheme is Scheme.IOB1 and touches_twin:
        lone = first = "B"
    return lone if length == 1 else first + inner * (length - 2) + last
