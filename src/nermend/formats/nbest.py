"""N-best files: JSON Lines, a sentence to a line, with its text, entities and candidates."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain, starmap
from math import exp, isclose, log
from typing import Annotated, Any

import msgspec

from nermend.core import Candidate, InputError, Sentence, Span
from nermend.core.documents import MAX_CANDIDATES, split_nested
from nermend.core.errors import quoted
from nermend.formats.files import BOM
from nermend.formats.json.keys import Body
from nermend.formats.json.layers import Survey
from nermend.formats.json.scores import ScoreSurvey, score_of
from nermend.formats.layers import Claim, Evidence, Layer
from nermend.formats.records import Content, Record, TokenisedText, own_text
from nermend.formats.roles import choose_layer
from nermend.formats.source import Format, Source, Target
from nermend.formats.tags import is_label

VERSION = 1

_Position = Annotated[int, msgspec.Meta(ge=0)]


class _Entity(msgspec.Struct):
    label: str
    token_start: _Position
    token_end: _Position
    score: Any = None


class _Candidate(msgspec.Struct):
    score: float
    entities: list[tuple[_Position, _Position, str]]


class _Record(msgspec.Struct):
    tokens: tuple[str, ...]
    entities: list[_Entity]
    document: int | str | None = None
    text: str | None = None
    start: _Position = 0
    offsets: tuple[tuple[_Position, _Position], ...] = ()
    candidates: Annotated[list[_Candidate], msgspec.Meta(max_length=MAX_CANDIDATES)] = []
    margin: Any = msgspec.UNSET


class _Score(msgspec.Struct):
    score: Any = None


class _Scores(msgspec.Struct):
    entities: list[_Score]


_KEYS = frozenset({*_Record.__struct_fields__, "format_version"})
_Object = dict[str, msgspec.Raw]


def _read(source: Source) -> Iterator[Record]:
    document, is_checked, survey = None, False, _survey(source)
    has_scores = bool(survey.paths())
    for number, line in enumerate(source.lines(), start=1):
        if not (body := line.removeprefix(BOM).strip()):
            yield Record((), raw=line)
            continue
        try:
            keys = msgspec.json.decode(body, type=_Object)
            _check_version(msgspec.json.decode(keys.get("format_version", b"null")), number)
            record = msgspec.json.decode(body, type=_Record)
            passage = _passage(record)
            sentence = _sentence(record, number, passage, has_scores)
            fields = {key: msgspec.json.decode(keys[key]) for key in keys if key not in _KEYS}
        except InputError:
            raise
        except (ValueError, RecursionError, msgspec.MsgspecError) as error:
            raise InputError(
                f"this line is not a sentence of an N-best file ({error})",
                "Mend the line, or write the file again with nermend tag",
                line=number,
            ) from error
        columns = fields.pop("columns") if _are_columns(fields.get("columns"), sentence) else {}
        fields |= fields.pop("fields") if isinstance(fields.get("fields"), dict) else {}
        markers, document = int(record.document != document), record.document
        if not is_checked and source.wants_entities:
            is_checked = _check_layers(source, record, columns | fields, number)
        sentences = (sentence,) if sentence.tokens else ()
        yield Record(
            sentences,
            markers,
            passage,
            columns=columns,
            fields=fields,
            raw=line,
            has_scores=has_scores,
        )
    source.notes += survey.notes(source)


def _survey(source: Source) -> ScoreSurvey:
    """Any line may show that the entities' scores are on another scale."""
    survey, decode = ScoreSurvey(), msgspec.json.Decoder(_Scores).decode
    for line in source.lines() if source.wants_entities else ():
        if '"score"' not in line:
            continue
        with suppress(ValueError, RecursionError, msgspec.MsgspecError):  # reading it will say
            entities = decode(line.removeprefix(BOM)).entities
            survey.add([{"score": each.score} for each in entities if each.score is not None])
    return survey


def _check_layers(source: Source, record: _Record, more: dict[str, Any], line: int) -> bool:
    """Whether the line has other layers, which must not be passed over for its own entities."""
    if not any(isinstance(value, list | dict) for value in more.values()):
        return False
    survey = Survey()
    survey.add(Body(record.text, list(record.tokens), more))
    layers = [
        e for e in survey.layers(source.reading.get("labels")) if e.evidence is Evidence.CONTENT
    ]
    own = Layer("entities", ("entities",), Evidence.CONTENT, Claim.ENTITIES)
    if layers and (chosen := choose_layer([own, *layers], source, line)) != own:
        cause = f"of an N-best file only 'entities' can be read, and not {chosen.shown}"
        raise InputError(cause, "Convert it with --to json, and give that file", line=line)
    return bool(layers)


def _write(records: Iterable[Record], target: Target) -> Iterator[str]:
    document, is_opened = -1, False
    for record in (each for whole in records for each in whole.by_sentence(repeat_fields=True)):
        is_opened |= bool(record.markers)
        if record.fields and not (record.sentences or record.is_blank):
            cause = "an N-best file has no place for fields or comments that go with no sentence"
            raise InputError(cause, "Add --drop fields")
        for sentence in [Sentence(())] if record.is_blank else record.sentences:
            document, is_opened = document + (is_opened or document < 0), False
            passage, margin = record.text, sentence.margin
            line: dict[str, object] = {
                "format_version": VERSION,
                "document": document if target.has_documents or document else None,
                "start": passage.start,
                "text": passage.text,
                "entities": [_entity(span, passage) for span in sentence.names],
                "tokens": sentence.verbatim,
                "offsets": passage.offsets,
                "margin": None if margin is None else round(margin, 6),
                "candidates": sentence.candidates and _candidates(sentence),
            }
            if record.columns:
                line["columns"] = record.columns
            if record.fields:
                line["fields"] = record.fields
            yield _json(line) + "\n"


def _edit(records: Iterable[Record], target: Target) -> Iterator[str]:
    for record in records:
        if not (record.is_edited and record.sentences):
            yield record.raw
            continue
        (sentence,), body = record.sentences, record.raw.removeprefix(BOM).strip()
        keys, old = msgspec.json.decode(body, type=_Object), msgspec.json.decode(body, type=_Record)
        raws = msgspec.json.decode(keys["entities"], type=list[msgspec.Raw])
        kept = {_name(entity): raw for entity, raw in zip(old.entities, raws, strict=True)}
        entities = [kept.get(span) or _entity(span, record.text) for span in sentence.names]
        new: dict[str, Any] = {"entities": entities}
        if _listed(old) != sentence.candidates:
            new["candidates"] = _candidates(sentence)
        yield record.raw.replace(body, _json(keys | new))


def _listed(record: _Record) -> tuple[Candidate, ...]:
    if not record.candidates:
        return ()
    taggings = [_checked(each.entities, len(record.tokens)) for each in record.candidates]
    return tuple(map(Candidate, taggings, _scores(record)))


def _sentence(
    record: _Record, line: int, passage: TokenisedText | None, has_scores: bool
) -> Sentence:
    length, candidates = len(record.tokens), _listed(record)
    for entity in record.entities:
        _checked([(entity.token_start, entity.token_end, entity.label)], length)
    spans, nested = split_nested(map(_scored if has_scores else _name, record.entities))
    own = own_text(passage, 0, length)
    if (text := own.get("text")) and record.tokens != tuple(
        [text[a:b] for a, b in own["offsets"] or ()]
    ):
        own = {}
    try:
        return Sentence(
            record.tokens, spans, line, candidates, on_one_line=True, nested=nested, **own
        )
    except InputError as error:
        raise InputError(error.cause, error.remedy, line=line) from error


def _scores(record: _Record) -> list[float]:
    """Version 1 lets ``tag`` write raw scores. They become log-probabilities with the same margins.

    Such a line is told from a hand-written one by its offsets, and a margin that fits its scores.
    """
    scores, margin = [each.score for each in record.candidates], record.margin
    if not (record.offsets and scores and (best := max(scores)) > 0):
        return scores
    if len(scores) == 1:
        return [0.0] if margin is None else scores
    if not (isinstance(margin, float) and isclose(margin, best - scores[1], abs_tol=1e-5)):
        return scores
    total = best + log(sum(exp(score - best) for score in scores))
    return [score - total for score in scores]


def _name(entity: _Entity) -> Span:
    return _span(entity.token_start, entity.token_end, entity.label)


def _scored(entity: _Entity) -> Span:
    return replace(_name(entity), score=score_of({"score": entity.score}, [("score",)]))


def _are_columns(value: object, sentence: Sentence) -> bool:
    columns = value.values() if isinstance(value, dict) else [None]
    return all(isinstance(each, list) and len(each) == len(sentence.tokens) for each in columns)


def _check_version(version: object, line: int) -> None:
    if version is None:
        raise InputError(
            "this is not an N-best file: the line has no format_version",
            "Give a file from nermend tag, or a column file with a token and its tag on each line",
            line=line,
        )
    if version != VERSION:
        cause = f"the file has format version {version}, and this release reads version {VERSION}"
        raise InputError(cause, "Upgrade nermend", line=line)


def _checked(names: list[tuple[int, int, str]], length: int) -> tuple[Span, ...]:
    names.sort()
    reached = 0
    for start, end, _ in names:
        if start < reached or end > length:
            where = "overlaps another" if start < reached else "ends past the last token"
            raise ValueError(f"the name from token {start} to {end} {where}")
        reached = end
    return tuple(starmap(_span, names))


@lru_cache(maxsize=2**16)  # candidates share most of their entities
def _span(start: int, end: int, label: str) -> Span:
    if not is_label(label):
        raise ValueError(f"{quoted(label)} cannot be a type")
    return Span(start, end, label)


def _passage(record: _Record) -> TokenisedText | None:
    if not record.tokens:
        return TokenisedText(record.text or "", record.start, ())
    if record.text is None or not record.offsets:
        return None
    if len(record.offsets) != len(record.tokens):
        raise ValueError(f"it has {len(record.tokens)} tokens and {len(record.offsets)} offsets")
    points = [record.start, *chain(*record.offsets), record.start + len(record.text)]
    if points != sorted(points):
        raise ValueError("its offsets are not in order within its text, which begins at start")
    return TokenisedText(record.text, record.start, record.offsets)


def _candidates(sentence: Sentence) -> list[dict[str, Any]]:
    return [
        {"score": round(score, 6), "entities": [(s.start, s.end, s.label) for s in spans]}
        for spans, score in sentence.candidates
    ]


def _entity(span: Span, passage: TokenisedText) -> dict[str, Any]:
    text, base, offsets = passage
    start, end = offsets[span.start][0], offsets[span.end - 1][1]
    entity = {
        "label": span.label,
        "text": text[start - base : end - base],
        "start": start,
        "end": end,
        "token_start": span.start,
        "token_end": span.end,
    }
    return entity if span.score is None else entity | {"score": float(span.score)}


def _json(record: object) -> str:
    # Some readers of lines, such as str.splitlines, break at these three.
    text = msgspec.json.encode(record).decode()
    for character in "" if text.isascii() else "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


NBEST = Format(
    _read,
    _write,
    _edit,
    frozenset(Content) - {Content.OTHER},
    encoding="utf-8",
    scanner="json.scanning:scan_nbest",
)
