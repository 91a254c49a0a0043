"""What is particular to CoNLL-U, whose tags are in its last cell, and to CoNLL-U Plus."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from nermend.formats.columns.cells import Delimited
from nermend.formats.columns.shape import Sample, Shape, are_tags, sample_rows, token_column_named
from nermend.formats.layers import (
    Claim,
    Evidence,
    Layer,
    claim_of,
    is_syntax,
    types_in,
    weigh_syntax,
)
from nermend.formats.roles import choose_layer
from nermend.formats.source import Source
from nermend.formats.tags import parse_tag

HEADINGS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
TAG_KEY = "NE"
"""spaCy's converter knows this and ``name``."""
NO_TOKEN = re.compile(r"([0-9]{1,9})([-.])([0-9]{1,9})\t")
"""The row of a multiword token, whose words follow it, or of an empty node."""

_DECLARED = re.compile(r"\s*# global\.columns = ([^\r\n]+)")
_KEYED_TAG = re.compile(r"[\t|]([\w:.-]++)=(?:O(?![^|\s])|[BIESLUM]-\S)")
_FIRST_ROW = re.compile(
    r"(?<![^\r\n])1\t(?:[^\t\r\n]*+\t){5}(?:_|[0-9]++)(?:\t[^\t\r\n]*+){3}(?![^\r\n])"
)
_PARTS = {"S": "BIE", "U": "BIL", "B": "BII", "E": "IIE", "L": "IIL", "M": "MMM", "I": "III"}
"""The prefixes of the first, inner and last words of a multiword token with each prefix."""


def conllu_shape(source: Source) -> Shape | None:
    """None if the file is not CoNLL-U."""
    declared = _DECLARED.match(source.head)
    if not declared and not _FIRST_ROW.search(source.head):
        return None
    headings = tuple(declared[1].split()) if declared else HEADINGS
    sample = sample_rows(source, Delimited("\t", has_quotes=False))
    sample = sample._replace(headings=headings, width=len(headings))
    places: tuple[tuple[int, str | None], ...] = ()
    if source.wants_entities:
        places = choose_layer(_layers(sample, source), source, sample.first_line).places
    token = token_column_named(sample, "FORM")
    used = {"ID", "FORM", *(headings[at] for at, key in places if not key)}
    others = {name: at for at, name in enumerate(headings) if name not in used}
    tags, keys = tuple(at for at, _ in places), tuple(key for _, key in places)
    return Shape(sample.cutter, len(headings), token, tags, others, is_conllu=True, tag_keys=keys)


@lru_cache(maxsize=4096)
def tag_in(cell: str, key: str | None) -> str | None:
    """None if the cell has none."""
    if key is None:
        return None if cell in ("_", "*") else cell
    found = (part.partition("=") for part in cell.split("|"))
    return next((value for name, _, value in found if name == key), None)


@lru_cache(maxsize=4096)
def with_tag(cell: str, key: str | None, tag: str | None) -> str:
    """The cell with this tag in place of its own, or with none."""
    if key is None:
        return tag or "_"
    parts = [] if cell == "_" else cell.split("|")
    at = next((at for at, part in enumerate(parts) if part.startswith(f"{key}=")), len(parts))
    parts[at : at + 1] = [] if tag is None else [f"{key}={tag}"]
    return "|".join(parts) or "_"


def spread_tag(text: str, words: int) -> list[str]:
    """The tags of the words of a multiword token, which is what Stanza tags."""
    if words < 2 or not (tag := parse_tag(text)) or tag.prefix not in _PARTS:
        return [text] * words
    first, inner, last = (prefix + text[1:] for prefix in _PARTS[tag.prefix])
    return [first, *[inner] * (words - 2), last]


def join_tags(tags: Sequence[str]) -> str | None:
    """The tag of a multiword token whose words have these; None if they need their own."""
    wholes = (tags[0], *(prefix + tags[0][1:] for prefix in _PARTS))
    return next((whole for whole in wholes if spread_tag(whole, len(tags)) == list(tags)), None)


def _layers(sample: Sample, source: Source) -> list[Layer]:
    columns = dict(zip(sample.headings, sample.columns, strict=False))
    places: dict[str, tuple[int, str | None]] = {
        name: (at, None) for at, name in enumerate(sample.headings) if name in columns and at > 1
    }
    if "MISC" in sample.headings:
        chunks = source.file.chunks(source.encoding)
        keys = dict.fromkeys(key for chunk in chunks for key in _KEYED_TAG.findall(chunk))
        keys |= {name: None for name in source.layer_names if f"{name}=" in source.head}
        places |= {key: (sample.headings.index("MISC"), key) for key in keys}
    layers = []
    for name, (at, key) in places.items():
        cells = list(filter(None, (tag_in(c, key) for c in columns.get(sample.headings[at], ()))))
        claim, types = claim_of(name), types_in(cells)
        is_tags = are_tags(cells) or (key and claim is not Claim.NOTHING)
        evidence = Evidence.CONTENT if is_tags else Evidence.POSSIBLE if key else Evidence.NONE
        evidence = Evidence.NONE if is_syntax(types, cells) else evidence
        aliases = (name.casefold(),) if key else (name.casefold(), str(at + 1))
        layer = Layer(name, ((at, key),), evidence, claim, aliases, types=types)
        layers.append(replace(layer, is_empty=set(cells) == {"O"}, sample=tuple(cells)))
    return weigh_syntax(layers)
