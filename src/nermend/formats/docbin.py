"""spaCy's DocBin files."""

from __future__ import annotations

import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from nermend.core import InputError, Sentence, Span
from nermend.core.documents import split_nested
from nermend.core.errors import quoted, require_extra
from nermend.formats.files import MAX_BYTES
from nermend.formats.layers import Claim, Evidence, Layer, claim_of, weigh_syntax
from nermend.formats.offsets import check_type, in_sentences, is_gap, unwritable, with_gaps
from nermend.formats.records import CharSpan, Content, Record, Skipped, TokenisedText
from nermend.formats.roles import choose_layer
from nermend.formats.source import Format, Source, Target

if TYPE_CHECKING:
    from spacy.tokens import Doc, DocBin

_GROUP = "sc"
"""The span group that spaCy's span categoriser uses."""
_KEY = "nermend"
_ATTRIBUTES = {"POS": "pos_", "TAG": "tag_", "LEMMA": "lemma_", "MORPH": "morph", "DEP": "dep_"}


class _Extras(msgspec.Struct, omit_defaults=True):
    """What a Doc has no place for. It is kept, as JSON, in the Doc's user data."""

    markers: int = 0
    fields: dict[str, Any] = {}
    columns: dict[str, list[Any]] = {}
    gaps: list[int] = []
    """The words of the Doc that are only the spacing between tokens."""


class _Raw(NamedTuple):
    store: DocBin
    doc: Doc
    group: str | None
    """The span group that has the entities, or None for ``doc.ents``."""
    words: Sequence[int]


def _read(source: Source) -> Iterator[Record]:
    require_extra("spacy", ".spacy files", "need spaCy")
    with _damage_refused():
        store = _store(source.file.data())
        places = choose_layer(_layers(store), source).places if source.wants_entities else (None,)
        if len([place for place in places if place is not None]) > 1:
            raise InputError("several span groups are named", "Name one")
        is_any = False
        for number, doc in enumerate(_docs(store), start=1):
            group = next((place for place in places if place in doc.spans), places[-1])
            record = _record(store, doc, group, number)
            is_annotated = doc.has_annotation("ENT_IOB") if group is None else group in doc.spans
            is_any = is_any or (is_annotated and len(doc) > 0)
            if not (is_annotated or source.role.is_prediction) and source.wants_entities:
                skipped = Skipped(doc.text, number, "without annotations")
                other = ("Docs without annotations",)
                record = Record((), record.markers, other=other, raw=record.raw, skipped=skipped)
            yield record
    if source.wants_entities and not is_any:
        remedy = "Set doc.ents before saving, or name a span group with --tag-column"
        raise InputError("no Doc in this file has entity annotation", remedy)


@contextmanager
def _damage_refused(line: int | None = None) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # spaCy checks nothing, and fails in many ways
        cause = f"this is not a DocBin that can be read ({quoted(str(error), 100)})"
        remedy = "Save it again with DocBin.to_disk, in parts if need be"
        raise InputError(cause, remedy, line=line) from error


def _store(data: bytes) -> DocBin:
    from spacy.tokens import DocBin

    if len(zlib.decompressobj().decompress(data, 4 * MAX_BYTES)) == 4 * MAX_BYTES:
        raise ValueError(f"it unpacks to over {4 * MAX_BYTES // 2**20} MB")
    return DocBin().from_bytes(data)


def _docs(store: DocBin) -> Iterator[Doc]:
    from spacy.vocab import Vocab

    return store.get_docs(Vocab())


def _layers(store: DocBin) -> list[Layer]:
    """The group ``sc`` and ``doc.ents`` are one layer if it adds only what nests, as we write."""
    found: dict[str | None, list[frozenset[CharSpan]]] = {None: []}
    has_ents, is_whole = not any(map(msgspec.msgpack.decode, filter(None, store.span_groups))), True
    for doc in () if has_ents else _docs(store):
        has_ents = has_ents or (len(doc) > 0 and doc.has_annotation("ENT_IOB"))
        own = {key: frozenset(map(_stretch, doc.spans[key])) for key in doc.spans}
        ents = frozenset(map(_stretch, doc.ents))
        group = own.get(_GROUP, ents)
        is_nested = ents <= group and all(
            any(word.ent_type for word in doc[start:end]) for start, end, _ in group - ents
        )
        is_whole = is_whole and (is_nested or not doc.has_annotation("ENT_IOB"))
        for key, names in (own | {None: ents}).items():
            found.setdefault(key, []).extend([names] * bool(names))
    layers = {}
    for key, samples in found.items():
        name = key or "ents"
        is_meant = has_ents if key is None else bool(samples) or claim_of(name) is not Claim.NOTHING
        evidence = Evidence.CONTENT if is_meant else Evidence.POSSIBLE if key else Evidence.NONE
        types = frozenset(each.label for names in samples for each in names)
        layer = Layer(name, (key,), evidence, claim_of(name), types=types, is_empty=not samples)
        layers[key] = replace(layer, sample=hash(tuple(samples)))
    if not (_GROUP in layers and is_whole):
        return weigh_syntax(list(layers.values()))
    whole = Layer(f"{_GROUP},ents", (_GROUP, None), Evidence.CONTENT, Claim.ENTITIES)
    types = layers[_GROUP].types | layers[None].types
    whole = replace(whole, types=types, sample=hash(tuple(found[_GROUP])))
    parts = (replace(layers.pop(key), evidence=Evidence.NONE) for key in whole.places)
    return weigh_syntax([whole, *parts, *layers.values()])


def _stretch(span: Any) -> CharSpan:
    return CharSpan(span.start, span.end, span.label_)


def _record(store: DocBin, doc: Doc, group: str | None, number: int) -> Record:
    """A Doc's number stands for its line."""
    extras = msgspec.json.decode(doc.user_data.get(_KEY, "{}"), type=_Extras)
    gaps = set(extras.gaps if _KEY in doc.user_data else (w.i for w in doc if is_gap(w.text)))
    words = [word for word in doc if word.i not in gaps]
    raw = _Raw(store, doc, group, [word.i for word in words])
    spans = doc.ents if group is None else doc.spans.get(group, ())
    names = [
        Span(start, end, check_type(span.label_, number))
        for span in spans
        for start, end in [(bisect_left(raw.words, span.start), bisect_left(raw.words, span.end))]
        if start < end
    ]
    starts = sorted({0, *(bisect_left(raw.words, word.i) for word in doc if word.is_sent_start)})
    lengths = (end - start for start, end in pairwise([*starts, len(words)]))
    passage = TokenisedText(doc.text, 0, tuple((word.idx, word.idx + len(word)) for word in words))
    sentences = in_sentences([w.text for w in words], lengths, names, lambda _: number, passage)
    is_partial = group is None and doc.has_annotation("ENT_IOB")
    if unlabelled := [at for at, word in enumerate(words) if is_partial and not word.ent_iob]:
        sentences = _with_unlabelled(sentences, set(unlabelled))
    columns = {
        name.lower(): [str(getattr(word, attribute)) for word in words]
        for name, attribute in _ATTRIBUTES.items()
        if words and doc.has_annotation(name)
    }
    others = {
        "dependency heads": "dep" in columns,
        "other span groups": any(doc.spans[key] for key in doc.spans if key != raw.group),
        "knowledge-base ids": any(span.kb_id for span in spans),
        "tokens without annotations": bool(unlabelled),
        "user data": any(key != _KEY for key in doc.user_data),
    }
    return Record(
        sentences,
        extras.markers if _KEY in doc.user_data else int(len(sentences) > 1),
        passage,
        columns={k: v for k, v in extras.columns.items() if len(v) == len(words)} | columns,
        fields=extras.fields | ({"cats": doc.cats} if doc.cats else {}),
        other=tuple(name for name, is_there in others.items() if is_there),
        raw=raw,
    )


def _with_unlabelled(sentences: Sequence[Sentence], places: set[int]) -> tuple[Sentence, ...]:
    firsts = accumulate((len(sentence.tokens) for sentence in sentences), initial=0)
    return tuple(
        replace(s, unlabelled=frozenset(at for at in range(len(s.tokens)) if first + at in places))
        for s, first in zip(sentences, firsts, strict=False)
    )


def _write(records: Iterable[Record], target: Target) -> Iterator[bytes]:
    require_extra("spacy", ".spacy files", "need spaCy")
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    store, vocab, markers = DocBin(store_user_data=True), Vocab(), 0
    for record in records:
        markers += record.markers
        if not (record.sentences or record.is_blank):
            continue
        text, words = record.text.text, with_gaps(record)
        own = [at for at, word in enumerate(words) if word.token is not None]
        nexts = [*(word.start for word in words[1:]), len(text)]
        spaces = [word.end < start for word, start in zip(words, nexts, strict=True)]
        firsts = {own[at] for at in accumulate(len(s.tokens) for s in record.sentences[:-1])}
        starts: list[bool | int | None] = [at in firsts or not at for at in range(len(words))]
        doc = Doc(vocab, [text[a:b] for a, b, _ in words], spaces, sent_starts=starts)
        columns = {name: list(values) for name, values in record.columns.items()}
        gaps = sorted(set(range(len(words))).difference(own))
        extras = _Extras(markers, dict(record.fields), columns, gaps)
        doc.user_data[_KEY], markers = msgspec.json.encode(extras).decode(), 0
        is_nested = any(sentence.nested for sentence in record.sentences)
        raw = _Raw(store, doc, _GROUP if is_nested else None, own)
        _set_names(record, raw, with_ents=True, keeps_gaps=False)
        store.add(doc)
    yield store.to_bytes()


def _edit(records: Iterable[Record], target: Target) -> Iterator[bytes]:
    from spacy.tokens import DocBin

    store = None
    for number, record in enumerate(records, start=1):
        raw: _Raw = record.raw
        if store is None:
            store = DocBin(store_user_data=any(raw.store.user_data))
            store.attrs = raw.store.attrs
        if record.is_edited:
            has_ents = raw.group is None or raw.doc.has_annotation("ENT_IOB")
            if raw.group is None and any(sentence.nested for sentence in record.sentences):
                if _GROUP in raw.doc.spans:
                    raise unwritable(record, f"nested names beside the span group {_GROUP}")
                raw = raw._replace(group=_GROUP)
            _set_names(record, raw, with_ents=raw.group in (None, _GROUP) and has_ents)
        with _damage_refused(number):
            store.add(raw.doc)
    yield from [] if store is None else [store.to_bytes()]


def _set_names(record: Record, raw: _Raw, *, with_ents: bool, keeps_gaps: bool = True) -> None:
    """An entity that stays keeps its ids, and a token that was not annotated stays so."""
    from spacy.tokens import Span as Entity

    doc, words = raw.doc, raw.words
    old = {_stretch(span): span for span in (*doc.ents, *doc.spans.get(raw.group, ()))}

    def entities(names: Iterable[Span]) -> list[Entity]:
        placed = (CharSpan(words[n.start], words[n.end - 1] + 1, n.label) for n in names)
        return [old.get(name) or Entity(doc, *name) for name in placed]

    if raw.group is not None:
        doc.spans[raw.group] = entities(record.names)
    if with_ents:
        ents = entities(split_nested(record.names)[0])
        covered = {at for span in ents for at in range(span.start, span.end)}
        unknown = (word.i for word in doc if keeps_gaps and not word.ent_iob)
        doc.set_ents(ents, missing=[doc[at : at + 1] for at in unknown if at not in covered])


DOCBIN = Format(
    _read,
    _write,
    _edit,
    frozenset(Content) - {Content.CANDIDATES, Content.SCORES, Content.OTHER},
    has_layers=True,
)
