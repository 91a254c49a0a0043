"""From rows to records."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from nermend.core import InputError, Sentence
from nermend.formats.records import Record
from nermend.formats.roles import choose_layer
from nermend.formats.rows.bare import BareTags
from nermend.formats.rows.conllu import conllu_shape, with_tag
from nermend.formats.rows.groups import Group, groups_of
from nermend.formats.rows.layers import column_layers, require_running_text
from nermend.formats.rows.sample import SETTING, sample_of
from nermend.formats.rows.shape import Shape, sentence_number, shape_of, token_column
from nermend.formats.rows.sniffing import require_tokens
from nermend.formats.source import Role, Source

COMMENTS = "comments"
"""The field for the comments that are not ``# key = value``."""
NEW_DOCUMENT = "newdoc id"
SENTENCE_ID = "sent_id"


def find_shape(source: Source) -> Shape:
    if shape := conllu_shape(source):
        return shape
    sample = sample_of(source)
    if not sample.columns or (sample.width == 1 and source.role is Role.PREDICTION):
        return Shape(sample.cutter, sample.width, None, (0,), {}, (), sample.preamble)
    token = token_column(sample, source)
    if source.wants_names:
        if sample.width == 1:
            raise InputError(
                "this file needs a token and a tag on each line, but has one column",
                "Part them with a space or a tab, or give --separator; and name the gold file "
                "before the prediction",
                line=sample.first_line,
            )
        layers = column_layers(sample, token, source.reading.get("labels"))
        tags = choose_layer(layers, source, sample.first_line).places
        require_running_text(sample, token, tags[0])
        return shape_of(sample, token, tags)
    if source.role is Role.TEXT and not source.reading.get("layout"):
        require_tokens(sample, token, is_chosen=bool(source.reading.get("token_column")))
    return shape_of(sample, token, ())


def read_rows(source: Source) -> Iterator[Record]:
    shape = find_shape(source)
    if shape.token is None:
        bare = bare_tags(source, shape)
        for number, (group, words) in enumerate(bare.sentences() if bare else ()):
            yield _record(group, words, list(zip(*group.rows, strict=True)), number, source)
        return
    for number, group in enumerate(groups_of(source.lines(), shape)):
        columns = list(zip(*group.rows, strict=True))
        tokens = tuple(map(sys.intern, columns[shape.token])) if columns else ()
        yield _record(group, tokens, columns, number, source)


def bare_tags(source: Source, shape: Shape) -> BareTags | None:
    """None if the file is empty."""

    def groups() -> Iterator[Group]:
        return groups_of(source.lines(), shape)

    if (first := next(groups(), None)) is None or not first.rows:
        return None
    if source.words is None:
        raise InputError(
            "this file has one column, so it cannot hold both tokens and tags",
            "If it holds tags, give the file with their tokens as --text FILE",
            line=first.line,
        )
    has_breaks = any(group.rows and not group.is_cut for group in islice(groups(), 1, 3))
    return BareTags(groups, source.words.records, source.words.path, shape, has_breaks)


def _record(
    group: Group,
    tokens: tuple[str, ...],
    columns: Sequence[Sequence[str]],
    number: int,
    source: Source,
) -> Record:
    shape, fields = group.shape, comment_fields(group.comments)
    markers = group.markers or opens_document(group.comments)
    if not tokens:
        return Record((), markers, fields=fields, raw=group)
    tags = [columns[at] for at in shape.tags]
    others = {name: columns[at] for name, at in shape.others.items()}
    if shape.is_conllu:
        tags = [group.tags(*place) for place in zip(shape.tags, shape.tag_keys, strict=True)]
        for key in filter(None, shape.tag_keys):
            others["MISC"] = [with_tag(cell, key, None) for cell in others["MISC"]]
    layers = [source.tags.spans(cells, group.line) for cells in tags]
    if any(layers[1:]) or source.tags.stacker:
        sentence = Sentence(tokens, line=group.line).with_names(chain.from_iterable(layers))
    else:
        sentence = Sentence(tokens, layers[0] if layers else (), group.line)
    if shape.sentence is not None:
        own = group.rows[0][shape.sentence]
        fields |= {} if sentence_number(own) in (number, number + 1) else {SENTENCE_ID: own}
    if shape.document is not None and markers:
        own = group.rows[0][shape.document]
        fields |= {} if own.isdecimal() else {NEW_DOCUMENT: own}
    return Record(
        (sentence,),
        markers,
        columns=others,
        fields=fields,
        other=("multiword tokens",) if group.skips_rows else (),
        raw=group,
        tags=tags[0] if len(tags) == 1 else None,
    )


def opens_document(comments: Sequence[str]) -> int:
    return int(any(comment.startswith("# newdoc") for comment in comments))


def comment_fields(comments: Sequence[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for comment in comments:
        setting = SETTING.match(comment)
        if setting and setting[1] not in (*fields, COMMENTS):
            fields[setting[1]] = comment[setting.end() :]
        elif comment != "# newdoc":
            fields.setdefault(COMMENTS, []).append(comment)
    fields.pop("global.columns", None)
    return fields
