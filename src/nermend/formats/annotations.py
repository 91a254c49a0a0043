"""Reading relations, events and coreference: ACE's APF, brat, SpERT, OneIE and DyGIE++."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, ValidationError, convert

from nermend.core import InputError
from nermend.core.annotations import AnnotatedDocument, Form
from nermend.core.errors import locate_errors, quoted
from nermend.formats.apf import read_apf
from nermend.formats.brat import read_brat
from nermend.formats.files import read_text, refuse_unreadable
from nermend.formats.json_syntax import Object, stream_values
from nermend.formats.offsets import Mark, is_quote
from nermend.formats.standoff import (
    APF_ENDING,
    BRAT_ENDING,
    JSON_ENDINGS,
    Omission,
    RawAnnotation,
    check_few,
    ending_of,
    find_beside,
    form_named,
    form_of,
    stem_of,
    text_file_of,
)

Position = Annotated[int, Meta(ge=0)]
_Token = Annotated[str, Meta(min_length=1)]
Id = str | int

_Records = Iterable[tuple[Object, int]]
_Parts = list[tuple[int, int, str]]
Chains = Mapping[Id | None, Sequence[Sequence[Id]]]

_GIVE = "Give ACE (.apf.xml), brat (.ann) or JSON (.json, .jsonl) files, or a folder of them"

__all__ = ["Omission", "read_annotations"]


def read_annotations(
    path: str | os.PathLike[str],
    *,
    encoding: str = "utf-8",
    omissions: list[Omission] | None = None,
) -> tuple[AnnotatedDocument, ...]:
    """The documents of a file, or of the files in and below a folder, in order of path.

    A few annotations that do not fit their text are left out, and added to ``omissions``.
    """
    path, left_out = Path(path), list[Omission]()
    is_folder = os.path.isdir(path)  # noqa: PTH112  Path.is_dir raises on an unusable path
    documents = tuple(
        document
        for file in (sorted(_files(path)) if is_folder else [path])
        for document in _read(file, encoding, left_out, in_folder=is_folder)
        if document.sentences
    )
    if not any(document.mentions or document.events for document in documents):
        raise InputError(f"this {'folder' if is_folder else 'file'} has no annotation", _GIVE, path)
    if omissions is not None:
        omissions += left_out
    return documents


def _files(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse_unreadable, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(n for n in folders if not n.startswith("."))
        if real not in seen:
            seen.add(real)
            yield from (Path(parent, n) for n in names if ending_of(n) and not n.startswith("."))


def _read(
    path: Path, encoding: str, omissions: list[Omission], *, in_folder: bool
) -> Iterator[AnnotatedDocument]:
    ending = ending_of(path.name)
    if not ending and os.path.exists(path):  # noqa: PTH110
        raise InputError("this is not named like an annotation file", _GIVE, path)
    text = read_text(path, encoding)
    if ending in (APF_ENDING, BRAT_ENDING):
        reader, suffix = (read_apf, ".sgm") if ending == APF_ENDING else (read_brat, ".txt")
        yield reader(path, text, read_text(text_file_of(path, suffix), encoding), omissions)
        return
    found = _records(path, text)
    if in_folder and all(_is_auxiliary(record) for record, _ in found):
        return
    side = find_beside(path.parent / "coref", stem_of(path), *JSON_ENDINGS)
    if not any("entity_mentions" in record for record, _ in found):
        side = None
    chains = _read_chains(side, _records(side, read_text(side, encoding))) if side else {}
    yield from _read_tokenised(path, found, chains, omissions)


def _records(path: Path, text: str) -> list[tuple[Object, int]]:
    with locate_errors(path):
        found = [(value.data, value.line) for value in stream_values([text]) if value.body]
    for record, line in found:
        if not isinstance(record, dict):
            cause = "this cannot be read as JSON annotation: a document must be an object"
            raise InputError(cause, "Mend the file, or export it again", path, line)
    return found


def _read_chains(path: Path, records: _Records) -> Chains:
    chains: dict[Id | None, list[list[Id]]] = {}
    for record, line in records:
        with _style("WikiEvents coreference", path, line):
            item = convert(record, Clusters, strict=False)
        chains.setdefault(item.doc_key, []).extend(item.clusters)
    return chains


def _is_auxiliary(record: Object) -> bool:
    """Whether this is SpERT's table of types, or a line of a WikiEvents coreference file."""
    has_text = "tokens" in record or "sentences" in record
    return not has_text and (isinstance(record.get("entities"), dict) or "clusters" in record)


class SpertEntity(Struct):
    type: _Token
    start: Position
    end: Position


class SpertRelation(Struct):
    type: _Token
    head: Position
    tail: Position


class Spert(Struct):
    tokens: list[_Token]
    entities: list[SpertEntity]
    relations: list[SpertRelation] = []


class OneieExtent(Struct, kw_only=True):
    start: Position
    end: Position
    text: str | None = None


class OneieEntity(OneieExtent):
    id: Id
    entity_type: _Token
    mention_type: str | None = None


class Argument(Struct):
    entity_id: Id
    role: str = ""


class OneieRelation(Struct):
    relation_type: _Token
    arguments: tuple[Argument, Argument]
    relation_subtype: str | None = None


class OneieEvent(Struct):
    event_type: _Token
    trigger: OneieExtent
    arguments: list[Argument] = []


class Oneie(Struct):
    """A sentence in OneIE's own files, and a document in WikiEvents'."""

    tokens: list[_Token]
    entity_mentions: list[OneieEntity]
    doc_id: Id | None = None
    sent_id: Id | None = None
    sentences: list[tuple[list[object], str]] = []
    relation_mentions: list[OneieRelation] = []
    event_mentions: list[OneieEvent] = []
    clusters: list[list[Id]] = []


class Clusters(Struct):
    """A line of one of WikiEvents' coreference files."""

    doc_key: Id
    clusters: list[list[Id]]


class DygieSpan(Struct, array_like=True):
    start: Position
    last: Position
    label: _Token


class DygieRelation(Struct, array_like=True):
    start: Position
    last: Position
    other_start: Position
    other_last: Position
    label: _Token


class Dygie(Struct):
    """Its lists of annotation have an item for each sentence."""

    sentences: list[list[_Token]]
    ner: list[list[DygieSpan]] = []
    relations: list[list[DygieRelation]] = []
    events: list[list[Annotated[list[list[Position | _Token]], Meta(min_length=1)]]] = []
    clusters: list[list[tuple[Position, Position]]] = []


def _read_tokenised(
    path: Path, records: _Records, chains: Chains, omissions: list[Omission]
) -> Iterator[AnnotatedDocument]:
    """``chains`` come from a WikiEvents coreference file, by document."""
    dropped, total = list[Omission](), 0
    for _, group in groupby(records, key=lambda pair: _document(pair[0])):
        annotation = RawAnnotation(path, omissions=omissions)
        sentences, base = list[Sequence[str]](), 0
        misfits: dict[Hashable, str] = {}
        for record, line in group:
            if "entity_mentions" in record:
                with _style("OneIE or WikiEvents", path, line):
                    item = convert(record, Oneie, strict=False)
                    if not sentences:
                        annotation.chains += [(ids, line) for ids in chains.get(item.doc_id, ())]
                    sentences += _oneie(annotation, item, line, base, misfits)
                    base += len(item.tokens)
            elif "sentences" in record:
                with _style("DyGIE++", path, line):
                    sentences += _dygie(annotation, convert(record, Dygie, strict=False), line)
            elif "tokens" in record and "entities" in record:
                with _style("SpERT", path, line):
                    sentences += _spert(annotation, convert(record, Spert, strict=False), line)
            elif "clusters" in record:
                remedy = "Give the documents' file, and keep this one in a folder coref beside it"
                raise InputError("these clusters come without their text", remedy, path, line)
            else:
                raise InputError(
                    f"this object is in no known style: its keys are {quoted(', '.join(record))}",
                    "Give tokens with entities (SpERT) or with entity_mentions (OneIE), "
                    "or sentences (DyGIE++)",
                    path,
                    line,
                )
        total += len(annotation.marks)
        dropped += annotation.drop(misfits)
        yield annotation.finish(sentences)
    check_few(dropped, total)


def _document(record: Object) -> object:
    """Equal for the sentences of one OneIE document, and otherwise equal to nothing."""
    is_sentence = {"doc_id", "sent_id", "entity_mentions"} <= record.keys()
    return record["doc_id"] if is_sentence and record["doc_id"] is not None else object()


@contextmanager
def _style(name: str, path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        cause = f"this object is not {name} annotation ({error})"
        raise InputError(cause, "Mend it, or export the file again", path, line) from error


def _within(start: int, end: int, tokens: range) -> None:
    if not tokens.start <= start < end <= tokens.stop:
        raise ValidationError(
            f"a mention from token {start} to before {end} is empty, or not among tokens "
            f"{tokens.start} to {tokens.stop - 1}"
        )


def _spert(annotation: RawAnnotation, item: Spert, line: int) -> list[list[str]]:
    for at, each in enumerate(item.entities):
        _within(each.start, each.end, range(len(item.tokens)))
        mark = Mark(each.start, each.end, each.type, form_of(each.type), line=line)
        annotation.add(f"entity {at}", mark)
    annotation.relations += [
        (each.type, f"entity {each.head}", f"entity {each.tail}", line) for each in item.relations
    ]
    return [item.tokens]


def _oneie(
    annotation: RawAnnotation, item: Oneie, line: int, base: int, misfits: dict[Hashable, str]
) -> list[list[str]]:
    def add(key: Hashable, at: OneieExtent, label: str = "", form: Form = Form.UNKNOWN) -> None:
        _within(at.start, at.end, range(len(item.tokens)))
        mark = Mark(base + at.start, base + at.end, label, form, line=line, is_trigger=not label)
        annotation.add(key, mark)
        if at.text and not is_quote(at.text, found := " ".join(item.tokens[at.start : at.end])):
            misfits[key] = f"the text at token {at.start} is {quoted(found)}, not {quoted(at.text)}"

    for entity in item.entity_mentions:
        label, form = entity.entity_type, form_named(entity.mention_type or "")
        add(entity.id, entity, label, form_of(label) if form is Form.UNKNOWN else form)
    for relation in item.relation_mentions:
        first, second = relation.arguments
        if (first.role[-1:], second.role[-1:]) == ("2", "1"):
            first, second = second, first
        label, subtype = relation.relation_type, relation.relation_subtype
        if subtype and subtype != label:
            is_whole = subtype.startswith((f"{label}:", f"{label}."))
            label = subtype if is_whole else f"{label}.{subtype}"
        ids = first.entity_id, second.entity_id
        annotation.relations.append((label.replace(":", "."), *ids, line))
    for event in item.event_mentions:
        add(trigger := ("trigger", len(annotation.events)), event.trigger)
        arguments = [(each.role, each.entity_id) for each in event.arguments]
        annotation.events.append((event.event_type.replace(":", "."), trigger, arguments, line))
    annotation.chains += [(ids, line) for ids in item.clusters]
    edges = [0, *accumulate(len(tokens) for tokens, _ in item.sentences)]
    if item.sentences and edges[-1] != len(item.tokens):
        raise ValidationError(f"it has {len(item.tokens)} tokens, and {edges[-1]} in its sentences")
    return [item.tokens[start:end] for start, end in pairwise(edges)] or [item.tokens]


def _dygie(annotation: RawAnnotation, item: Dygie, line: int) -> list[list[str]]:
    edges = [0, *accumulate(map(len, item.sentences))]
    for name in ("ner", "relations", "events"):
        if (count := len(getattr(item, name))) not in (0, len(item.sentences)):
            raise ValidationError(f"it has {len(edges) - 1} sentences, and {name} for {count}")
    known: dict[tuple[int, int], Hashable] = {}

    def mention(start: int, last: int, label: str = "") -> Hashable:
        _within(start, last + 1, range(edges[-1]))
        key = known.setdefault((start, last), (start, last, label))
        if label or key not in annotation.marks:
            annotation.marks[start, last, label] = Mark(start, last + 1, label, form_of(label))
        return key

    for sentence, spans in zip(pairwise(edges), item.ner, strict=False):
        for span in spans:
            _within(span.start, span.start + 1, range(*sentence))
            mention(span.start, span.last, span.label)
    for sentence, relations in zip(pairwise(edges), item.relations, strict=False):
        for each in relations:
            if each.other_start not in range(*sentence):
                _within(each.start, each.start + 1, range(*sentence))
            pair = mention(each.start, each.last), mention(each.other_start, each.other_last)
            annotation.relations.append((each.label, *pair, line))
    for sentence, events in zip(pairwise(edges), item.events, strict=False):
        for trigger, *rest in events:
            whole = [trigger[0], *trigger] if len(trigger) == 2 else trigger
            (start, last, kind), *filled = convert([whole, *rest], _Parts, strict=False)
            _within(start, last + 1, range(*sentence))
            annotation.marks[start, last] = Mark(start, last + 1, is_trigger=True)
            arguments = [(role, mention(first, final)) for first, final, role in filled]
            annotation.events.append((kind.replace(":", "."), (start, last), arguments, line))
    annotation.chains += [([mention(*span) for span in cluster], line) for cluster in item.clusters]
    return item.sentences
