"""JSON annotation of tokenised text, in the styles of SpERT, OneIE or WikiEvents, and DyGIE++."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, groupby, pairwise
from pathlib import Path

from msgspec import ValidationError, convert

from nermend.core import InputError
from nermend.core.annotations import Annotated, Form
from nermend.core.errors import quoted
from nermend.formats.annotations.drafts import (
    Draft,
    Mark,
    Omission,
    check_few,
    form_named,
    form_of,
    is_quote,
)
from nermend.formats.annotations.schemas import Clusters, Dygie, Id, Oneie, Spert, Stretch
from nermend.formats.jsons.values import Object

Records = Iterable[tuple[Object, int]]
_Parts = list[tuple[int, int, str]]
Chains = Mapping[Id | None, Sequence[Sequence[Id]]]


def read_tokenised(
    path: Path, records: Records, chains: Chains, omissions: list[Omission]
) -> Iterator[Annotated]:
    """``chains`` come from a WikiEvents coreference file, by document."""
    dropped, total = list[Omission](), 0
    for _, group in groupby(records, key=lambda pair: _document(pair[0])):
        draft, sentences, base = Draft(path, omissions=omissions), list[Sequence[str]](), 0
        misfits: dict[Hashable, str] = {}
        for record, line in group:
            if "entity_mentions" in record:
                with _style("OneIE or WikiEvents", path, line):
                    item = convert(record, Oneie, strict=False)
                    if not sentences:
                        draft.chains += [(ids, line) for ids in chains.get(item.doc_id, ())]
                    sentences += _oneie(draft, item, line, base, misfits)
                    base += len(item.tokens)
            elif "sentences" in record:
                with _style("DyGIE++", path, line):
                    sentences += _dygie(draft, convert(record, Dygie, strict=False), line)
            elif "tokens" in record and "entities" in record:
                with _style("SpERT", path, line):
                    sentences += _spert(draft, convert(record, Spert, strict=False), line)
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
        total += len(draft.marks)
        dropped += draft.drop(misfits)
        yield draft.finish(sentences)
    check_few(dropped, total)


def read_chains(path: Path, records: Records) -> Chains:
    chains: dict[Id | None, list[list[Id]]] = {}
    for record, line in records:
        with _style("WikiEvents coreference", path, line):
            item = convert(record, Clusters, strict=False)
        chains.setdefault(item.doc_key, []).extend(item.clusters)
    return chains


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


def _spert(draft: Draft, item: Spert, line: int) -> list[list[str]]:
    for at, each in enumerate(item.entities):
        _within(each.start, each.end, range(len(item.tokens)))
        mark = Mark(each.start, each.end, each.type, form_of(each.type), line=line)
        draft.add(f"entity {at}", mark)
    draft.relations += [
        (each.type, f"entity {each.head}", f"entity {each.tail}", line) for each in item.relations
    ]
    return [item.tokens]


def _oneie(
    draft: Draft, item: Oneie, line: int, base: int, misfits: dict[Hashable, str]
) -> list[list[str]]:
    def add(key: Hashable, at: Stretch, label: str = "", form: Form = Form.UNKNOWN) -> None:
        _within(at.start, at.end, range(len(item.tokens)))
        mark = Mark(base + at.start, base + at.end, label, form, line=line, is_trigger=not label)
        draft.add(key, mark)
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
            label = (
                subtype if subtype.startswith((f"{label}:", f"{label}.")) else f"{label}.{subtype}"
            )
        draft.relations.append((label.replace(":", "."), first.entity_id, second.entity_id, line))
    for event in item.event_mentions:
        add(trigger := ("trigger", len(draft.events)), event.trigger)
        arguments = [(each.role, each.entity_id) for each in event.arguments]
        draft.events.append((event.event_type.replace(":", "."), trigger, arguments, line))
    draft.chains += [(ids, line) for ids in item.clusters]
    edges = [0, *accumulate(len(tokens) for tokens, _ in item.sentences)]
    if item.sentences and edges[-1] != len(item.tokens):
        raise ValidationError(f"it has {len(item.tokens)} tokens, and {edges[-1]} in its sentences")
    return [item.tokens[start:end] for start, end in pairwise(edges)] or [item.tokens]


def _dygie(draft: Draft, item: Dygie, line: int) -> list[list[str]]:
    edges = [0, *accumulate(map(len, item.sentences))]
    for name, count in [
        (name, len(getattr(item, name))) for name in ("ner", "relations", "events")
    ]:
        if count not in (0, len(item.sentences)):
            raise ValidationError(f"it has {len(edges) - 1} sentences, and {name} for {count}")
    known: dict[tuple[int, int], Hashable] = {}

    def mention(start: int, last: int, label: str = "") -> Hashable:
        _within(start, last + 1, range(edges[-1]))
        key = known.setdefault((start, last), (start, last, label))
        if label or key not in draft.marks:
            draft.marks[start, last, label] = Mark(start, last + 1, label, form_of(label))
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
            draft.relations.append((each.label, *pair, line))
    for sentence, events in zip(pairwise(edges), item.events, strict=False):
        for trigger, *rest in events:
            whole = [trigger[0], *trigger] if len(trigger) == 2 else trigger
            (start, last, kind), *filled = convert([whole, *rest], _Parts, strict=False)
            _within(start, last + 1, range(*sentence))
            draft.marks[start, last] = Mark(start, last + 1, is_trigger=True)
            arguments = [(role, mention(first, final)) for first, final, role in filled]
            draft.events.append((kind.replace(":", "."), (start, last), arguments, line))
    draft.chains += [([mention(*span) for span in cluster], line) for cluster in item.clusters]
    return item.sentences
