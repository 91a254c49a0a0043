"""Telling the style of each record in a JSON file, and reading it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from nermend.core import InputError
from nermend.core.display import counted
from nermend.core.errors import quoted
from nermend.formats.files import File, format_of
from nermend.formats.json.annotation_tools import (
    SIDES,
    VERDICTS,
    Repeats,
    is_task,
    may_omit,
    task_body,
    task_views,
    why_unlabelled,
)
from nermend.formats.json.answers import (
    Borrowed,
    altered_texts,
    has_list_lines,
    read_answer,
    require_placed,
    with_texts,
)
from nermend.formats.json.detection import have_scores
from nermend.formats.json.dialects import in_plain_form, without_envelopes
from nermend.formats.json.entities import counts_tokens
from nermend.formats.json.keys import (
    ABSENT,
    DOCUMENT_KEYS,
    TAG_KEYS,
    Body,
    FileState,
    LayerView,
    Parsed,
    Rewrite,
    drop_keys,
    find_body,
    value_at,
    with_value,
)
from nermend.formats.json.layers import Survey
from nermend.formats.json.text_records import read_text_spans
from nermend.formats.json.token_records import read_tagged, read_token_spans
from nermend.formats.json_syntax import Value, stream_values, tag_row, to_json, unwrap
from nermend.formats.layers import Claim, Evidence
from nermend.formats.records import Record, Skipped
from nermend.formats.roles import choose_layer
from nermend.formats.source import Source, Target

_NO_RECORDS = {"entities", "relations"}, {"doc_key", "clusters", "informative_mentions"}
_surveys = WeakKeyDictionary[File, dict[object, tuple[Survey, int | None]]]()
"""A file may be read several times, and for two roles."""


class Raw(NamedTuple):
    value: Value
    ending: str
    rewrites: Sequence[Rewrite] = ()

    def rewritten(self, record: Record, target: Target) -> Any:
        data = self.value.data
        for rewrite in self.rewrites:
            data = rewrite(data, record, target)
        return data


def read_json(source: Source) -> Iterator[Record]:
    return read_values(source, partial(json_values, source), source.reading.get("token_column"))


def plain_values(source: Source) -> Iterator[Value]:
    return _prepared(source, partial(json_values, source), source.reading.get("token_column"))


def tool_of(source: Source) -> str | None:
    """The format of the annotation tool that exported the file, if writing it back keeps that."""
    column = source.reading.get("token_column")
    survey, line = _surveyed(source, partial(plain_values, source), column)
    if line is None or not source.wants_entities:
        return None
    layers = survey.layers(source.reading.get("labels"), source.layer_names)
    layer = choose_layer(layers, source, line)
    return None if source.role.is_prediction and layer.claim is Claim.GOLD else survey.tool(layer)


def read_values(
    source: Source, stream: Callable[[], Iterable[Value]], column: str | int | None
) -> Iterator[Record]:
    """``column`` has their words. They are read twice: a layer may first appear in the last."""
    stream = partial(_prepared, source, stream, column)
    survey, first_line = _surveyed(source, stream, column)
    if first_line is None:
        return
    reader = RecordReader(source, survey, column, first_line)
    ending, document = format_of(source.path), None
    if reader.holds_answers and source.words:
        texts = (_body(value.data, column).plain for value in stream() if _is_record(value))
        reader.gold_texts = altered_texts(texts, source.words)
    for value in stream():
        if not _is_record(value):
            yield Record((), raw=Raw(value, ending))
            continue
        try:
            record, rewrites = reader.read(value.data, value.line)
        except InputError as error:
            raise error.on_line(value.line) from error
        record.raw, record.has_scores = Raw(value, ending, rewrites), reader.has_scores
        if record.skipped:
            yield record
            continue
        record.fields = fields = dict(record.fields)
        own = next((fields[k] for k in DOCUMENT_KEYS if k in fields), None) if fields else None
        if type(fields.get("document")) is int:  # our own numbering says only where each starts
            del fields["document"]
        record.markers, document = int(own is not None and own != document), own
        record.is_edited |= value.is_translated
        yield record
    source.notes += reader.notes()


class RecordReader:
    def __init__(
        self, source: Source, survey: Survey, column: str | int | None, first_line: int
    ) -> None:
        self._source, self._survey, self.state = source, survey, FileState(source)
        self._column, self._repeats = column, Repeats()
        self._omitted = Counter[int]()
        layers = survey.layers(source.reading.get("labels"), source.layer_names)
        self._layers = [layer for layer in layers if layer.evidence is Evidence.CONTENT]
        self.layer = choose_layer(layers, source, first_line) if source.wants_entities else None
        self.holds_tags = bool(self.layer and survey.holds_tags(self.layer))
        if self.layer:
            self.state.quotes = survey.quote_keys(self.layer)
            self.state.models = survey.models(self.layer)
            self.state.scores = survey.scores(self.layer).paths()
            self.state.counts_tokens = any(counts_tokens(e) for _, e in self.state.models.values())
        may_be_answers = source.role.takes_answers or bool(source.reading.get("tag_column"))
        answers = survey.answers(self.layer) if self.layer and may_be_answers else None
        self.holds_answers = answers is not None
        self.gold_texts: dict[int, str] = {}
        """For the answers, by number, that are placed on the gold's text and not on their own."""
        self._answers, self._first_altered = 0, 0
        self._types = set[str]()
        if self.holds_answers:
            self._types = {*source.gold_types(), *(source.reading.get("map") or ())}
        self.has_scores = have_scores(answers) if answers else bool(self.state.scores)

    def read(self, data: Any, line: int) -> tuple[Record, list[Rewrite]]:
        body = _body(data, self._column)
        if self.layer is None:  # other layers are labels too, and go with the one that is ignored
            paths = [path[len(body.root) :] for layer in self._layers for path in layer.places]
            other = [
                e.shown for e in self._layers if e.claim is not Claim.ENTITIES or self._layers[1:]
            ]
            if body.rest.get("answer") in VERDICTS:  # it judges the old entities
                paths, other = [*paths, ("answer",)], [*other, "'answer'"]
            view = LayerView(body._replace(rest=drop_keys(body.rest, paths)), {}, tuple(other))
            return self._parse(data, view, line).record, []
        if self.holds_answers:
            record, rewrite = self._read_answer(data, body, line)
            return record, [rewrite]
        reason = why_unlabelled(data, body, self.layer, self._survey.is_minimal)
        if not reason and is_task(data) and (side := self.layer.name) in SIDES:
            views = task_views(data, body, side)
            reason = "" if views else f"without {side}"
        elif not reason:
            views = [self._view(data, body, line)]
        if reason:
            skipped = Skipped(body.plain, line, reason)
            return Record((), other=(f"tasks {reason}",), skipped=skipped), []
        parsed = [self._parse(data, view, line) for view in views]
        record = parsed[0].record
        if self._repeats.is_repeat(body, record, line):
            record = replace(record, skipped=Skipped(body.plain, line, "that came before"))
        return record, [each.rewrite for each in parsed]

    def notes(self) -> Iterator[str]:
        path, state = self._source.path, self.state
        if self.layer:
            yield from self._survey.scores(self.layer).notes(self._source)
        if self.gold_texts:
            yield (
                f"{path}: {counted(len(self.gold_texts), 'text')} slightly unlike the gold's, "
                f"first on line {self._first_altered}: the gold's is used."
            )
        if state.first_cut:
            yield (
                f"{path}: {counted(state.cuts, 'name')} with an edge inside a word, first "
                f"{quoted(state.first_cut[0])} on line {state.first_cut[1]}. If that is not meant, "
                "check that the offsets count this text, and that each end is exclusive."
            )
        for line, count in self._omitted.items():
            yield (
                f"{path}: {counted(count, 'record')} without the key of the entities, first on "
                f"line {line}: read as having none."
            )

    def _read_answer(self, data: Any, body: Body, line: int) -> Parsed:
        assert self.layer
        (path,) = self.layer.places
        if (text := self.gold_texts.get(self._answers)) is not None:
            body = body._replace(text=text, tokens=None)
            self._first_altered = self._first_altered or line
        self._answers += 1
        if value_at(data, path[: len(body.root) + 1]) is ABSENT:
            raise self._lacks_layer(body)
        if value_at(data, path) is ABSENT:  # a failed call has no reply to look inside
            data = with_value(drop_keys(data, [path[:1]]), path, None)
        is_row = type(getattr(data, "own", data)) not in (dict, list, str)  # its headings stay
        key = "predictions" if self._layers[1:] or "entities" in body.rest else "entities"
        new_key = None if is_row or key in body.rest else key
        record, rewrite = read_answer(data, body, path, line, self._types, new_key)
        if not self._source.role.takes_answers:
            require_placed(record)
        if isinstance(data, Borrowed) and record.answer:
            record = replace(record, answer=record.answer._replace(has_borrowed_text=True))
        return Parsed(record, rewrite)

    def _lacks_layer(self, body: Body) -> InputError:
        assert self.layer
        keys = quoted(", ".join(body.rest) or "none")
        cause = f"this record lacks {self.layer.shown}: its other keys are {keys}"
        return InputError(cause, "Give every record that key, or remove those without it")

    def _view(self, data: Any, body: Body, line: int) -> LayerView:
        assert self.layer
        slots = {}
        for path in self.layer.places:
            value = value_at(data, path)
            if value is ABSENT:
                self._check_omission(data, body, path, line)
            slots[path] = [] if value is ABSENT else unwrap(value)
            if self.holds_tags and isinstance(slots[path], str):  # a sentence of one word
                slots[path] = tag_row(value) or value
            if not isinstance(slots[path], list):
                if self._survey.answers(self.layer):
                    cause = f"the entities under {self.layer.shown} have no offsets"
                    remedy = "Give them some or, to place them by rule, name it with --tag-column"
                    raise InputError(cause, remedy)
                raise InputError(
                    f"{self.layer.shown} holds {quoted(to_json(value))}, not a list of entities",
                    'Give a list of tags, or of entities like {"start": 0, "end": 4, "label": '
                    '"PER"}; write [] if there are none, or name another key with '
                    + ("--pred-column" if self._source.role.is_prediction else "--tag-column"),
                )
        rest = drop_keys(body.rest, (path[len(body.root) :] for path in slots))
        groups = rest.pop("spans") if isinstance(rest.get("spans"), dict) else {}  # spaCy's
        other = ("other span groups",) * any(groups.values())
        return LayerView(body._replace(rest=rest), slots, other)

    def _check_omission(self, data: Any, body: Body, path: Any, line: int) -> None:
        """Some tools leave out an empty list. Otherwise the entities may be lost or elsewhere."""
        assert self.layer
        if may_omit(body, path, self.layer, self._survey.is_minimal):
            return
        has_other = any(value_at(data, e.places[0]) is not ABSENT for e in self._layers)
        if has_other or self.holds_tags or self.layer.claim is not Claim.ENTITIES:
            raise self._lacks_layer(body)
        self._omitted[next(iter(self._omitted), line)] += 1

    def _parse(self, data: Any, view: LayerView, line: int) -> Parsed:
        if view.body.tokens is None and self.holds_tags and view.slots:
            view = _with_tokens(view)
        text, tokens = view.body[:2]
        if tokens is not None and not any(isinstance(each, dict | list) for each in tokens[:1]):
            first = next((items[0] for items in view.slots.values() if items), None)
            is_tags = self.holds_tags or not view.slots or view.key in TAG_KEYS
            if is_tags if first is None else not isinstance(first, dict | list):
                return read_tagged(view, self.state, line)
        by_token = self.state.counts_tokens
        if by_token and tokens is None and view.items:
            cause = "these names count tokens, and the record has only a text"
            raise InputError(cause, 'Add its "tokens", or give each name a "start" and an "end"')
        if text is None or (tokens and (by_token or view.key == "entity_mentions")):
            return read_token_spans(data, view, self.state, line)
        return read_text_spans(view, self.state, line)


def _with_tokens(view: LayerView) -> LayerView:
    """Tags beside a text are for its words or, in a script without spaces, its characters."""
    text, size = view.body.plain, len(next(iter(view.slots.values())))
    words = text.split()
    is_by_character = len(words) != size == len("".join(words)) and not text.isascii()
    tokens = list("".join(words)) if is_by_character else words
    return view._replace(body=view.body._replace(tokens=tokens))


def _prepared(
    source: Source, stream: Callable[[], Iterable[Value]], column: str | int | None
) -> Iterator[Value]:
    """Each with its words, and with its entities in the plain form."""
    keeps = source.role.takes_answers
    for value in with_texts(without_envelopes(stream()), source, column):
        try:
            plain = in_plain_form(value.data, keeps_extractions=keeps)
        except InputError as error:
            raise error.on_line(value.line) from error
        yield value if plain is value.data else value._replace(data=plain, is_translated=True)


def _surveyed(
    source: Source, stream: Callable[[], Iterable[Value]], column: str | int | None
) -> tuple[Survey, int | None]:
    known = _surveys.setdefault(source.file, {})
    if (key := (column, source.role.takes_answers)) not in known:
        known[key] = survey_values(stream(), column)
    return known[key]


def survey_values(stream: Iterable[Value], column: str | int | None) -> tuple[Survey, int | None]:
    """Also the line of the first record."""
    survey, first = Survey(), None
    for value in filter(_is_record, stream):
        first = first or value.line
        try:
            body = _body(value.data, column)
        except InputError as error:
            raise error.on_line(value.line) from error
        if is_task(value.data):
            survey.add_task(value.data, body)
        else:
            survey.add(body)
    return survey, first


def _body(data: Any, column: str | int | None) -> Body:
    return task_body(data, column) if is_task(data) else find_body(data, column)


def json_values(source: Source) -> Iterator[Value]:
    def chunks() -> Iterator[str]:
        try:
            yield from source.file.chunks(source.encoding)
        except InputError as error:
            remedy = "Save it as UTF-8, as JSON must be" if error.line else error.remedy
            raise InputError(error.cause, remedy, error.path, error.line) from error

    return stream_values(chunks(), lists_are_records=has_list_lines(source))


def _is_record(value: Value) -> bool:
    """SpERT's table of types and WikiEvents' chains stand in the folders of their corpora."""
    keys = value.data.keys() if isinstance(value.data, dict) else None
    return bool(value.body) and keys not in _NO_RECORDS
