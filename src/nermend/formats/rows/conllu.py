"""What is particular to CoNLL-U, whose tags are in its last cell, and to CoNLL-U Plus."""

import re
from collections.abc import Iterable

from nermend.core import InputError
from nermend.formats.rows.cells import Delimited
from nermend.formats.rows.sample import are_tags, sample_of
from nermend.formats.rows.shape import Shape, column_named
from nermend.formats.source import Source

HEADINGS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
TAG_KEY = "NER"
NO_TOKEN = re.compile(r"[0-9]+[-.][0-9]+\t")
"""The row of a multiword token, whose words follow it, or of an empty node."""

_DECLARED = re.compile(r"\s*# global\.columns = ([^\r\n]+)")
_KEYED_TAG = re.compile(r"(?im)[\t|](NER?|name|entity|ner_tags?)=(?:O\b|[BIESLU]-)")
_FIRST_ROW = re.compile(
    r"(?<![^\r\n])1\t(?:[^\t\r\n]*+\t){5}(?:_|[0-9]++)(?:\t[^\t\r\n]*+){3}(?![^\r\n])"
)


def conllu_shape(source: Source) -> Shape | None:
    """None if the file is not CoNLL-U."""
    head = source.head
    declared, key = _DECLARED.match(head), _KEYED_TAG.search(head)
    if not declared and not _FIRST_ROW.search(head):
        return None
    headings = tuple(declared[1].split()) if declared else HEADINGS
    sample = sample_of(source, Delimited("\t", has_quotes=False))
    sample = sample._replace(headings=headings, width=len(headings))
    tagged = [at for at, cells in enumerate(sample.columns) if at > 1 and are_tags(_filled(cells))]
    given, tag_key = str(source.reading.get("tag_column") or ""), None
    if not source.wants_names:
        tags: tuple[int, ...] = ()
    elif given and f"{given}=" not in head:
        tags = (column_named(sample, given, "--tag-column"),)
    elif given or key or not tagged:
        tags = (column_named(sample, "MISC", "--tag-column"),)
        tag_key = given or (key[1] if key else _key_further_on(source))
    else:
        tags = (tagged[-1],)
    token = column_named(sample, "FORM", "--token-column")
    used = {"ID", "FORM", *(headings[at] for at in tags if not tag_key)}
    others = {name: at for at, name in enumerate(headings) if name not in used}
    return Shape(sample.cutter, len(headings), token, tags, others, is_conllu=True, tag_key=tag_key)


def tag_in(cell: str, key: str | None) -> str:
    if key is None:
        return "O" if cell in ("_", "*") else cell
    found = (part.partition("=") for part in cell.split("|"))
    return next((value for name, _, value in found if name == key), "O")


def with_tag(cell: str, key: str, tag: str | None) -> str:
    """The cell with this tag in place of its own, or with none."""
    parts = [] if cell == "_" else cell.split("|")
    at = next((at for at, part in enumerate(parts) if part.startswith(f"{key}=")), len(parts))
    parts[at : at + 1] = [] if tag is None else [f"{key}={tag}"]
    return "|".join(parts) or "_"


def _filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell not in ("_", "*")]


def _key_further_on(source: Source) -> str:
    for line in source.lines():
        if key := _KEYED_TAG.search(line):
            return key[1]
    raise InputError(
        "this CoNLL-U file has no tags of names",
        "Put them in its last column, as in NER=B-PER, or give their key with --tag-column",
        source.path,
    )
