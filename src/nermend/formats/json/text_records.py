"""Records whose entities count characters: spaCy, Prodigy, doccano and pipelines."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, pairwise
from operator import itemgetter
from statistics import fmean
from typing import Any

from msgspec import Struct, ValidationError, convert

from nermend.core import InputError
from nermend.formats.files import BOM
from nermend.formats.json.entities import (
    Items,
    is_renamed,
    referred_to,
    score_of,
    score_paths,
    with_score,
)
from nermend.formats.json.keys import (
    LINK_KEYS,
    FileState,
    LayerView,
    Parsed,
    drop_keys,
    split_fields,
    value_at,
    with_items,
    with_value,
)
from nermend.formats.json.token_records import words_of
from nermend.formats.json_syntax import Object
from nermend.formats.offsets import (
    CHECK_OFFSETS,
    CountedText,
    Mark,
    by_word_edges,
    fit_offsets,
    is_gap,
    text_record,
)
from nermend.formats.records import CharSpan, Record, locate_tokens, match_revisions
from nermend.formats.source import Target
from nermend.formats.tags import OUTSIDE, Tag, continues, parse_tag
from nermend.languages.tokeniser import Offsets

TOKEN_KEYS = ("text", "start", "end", "id", "ws")
"""Any other key of a token is a column."""
DOCCANO_KEY = "Comments"
"""Only doccano's exports have it."""


class _Extent(Struct):
    start: int
    end: int


def read_text_spans(view: LayerView, state: FileState, line: int) -> Parsed:
    text, tokens, items = view.body.text or "", view.body.tokens or [], view.items
    listed = Items(view, state, text, lambda start, end: text[start:end])
    marks, scores = listed.marks, listed.scores
    counted = _counting(text, marks, view)
    names = [CharSpan(*(counted.place(*m[:2]) if counted else m[:2]), m.label) for m in marks]
    if is_by_piece := _are_pieces(items) and len(marks) == len(items):
        items = [i | {"start": m.start, "end": m.end} for i, m in zip(items, marks, strict=True)]
        names, scores = _join_pieces(items, text, state)
    rest = dict(view.body.rest)
    if rest.get(DOCCANO_KEY) == []:
        del rest[DOCCANO_KEY]
    extents, firsts = _extents(text, tokens, rest, names)
    words = [at for at, each in enumerate(extents) if not is_gap(text[slice(*each)])]
    sentences = _sentences([extents[at] for at in words], firsts) if extents else None
    record, old = text_record(
        text, names, lambda _: line, sentences, has_tokens=bool(sentences), scores=scores
    )
    if not extents and not any(mark.quote for mark in marks):
        for name in (each for each in old if cuts_a_word(text, each.start, each.end)):
            state.cuts += 1
            state.first_cut = state.first_cut or (text[slice(*name[:2])], line)
    starts = [start for start, _ in extents or record.text.offsets]

    def describe(name: CharSpan) -> Object:
        start, end = counted.counted(*name[:2]) if counted else name[:2]
        values = {"start": start, "end": end, "label": name.label, "text": text[slice(*name[:2])]}
        first, last = bisect_right(starts, name.start) - 1, bisect_left(starts, name.end) - 1
        return values | {"token_start": first, "token_end": last}

    def rewrite(data: Any, record: Record, _: Target) -> Any:
        new = dict(zip(record.stretches, record.scores, strict=True))
        if is_by_piece:
            pieces = _revise_pieces(items, text, old, new, state)
            return with_items(data, next(iter(view.slots)), pieces)
        linked = _linked_spans(rest.get("relations"), marks)
        needed = referred_to(items, [items, {key: rest.get(key) for key in LINK_KEYS}])
        needed |= {listed.owners[at] for at in linked.values()}
        data = listed.written(data, listed.revised(record, old, new, describe, needed))
        heirs = match_revisions(old, new).heirs if linked else []
        for (number, end), at in linked.items():
            if (heir := heirs[at]) and heir != old[at]:
                path = *view.body.root, "relations", number
                is_stale = not is_renamed(old[at], heir, state)
                relation = _relinked(value_at(data, path), end, describe(heir), is_stale)
                data = with_value(data, path, relation)
        return data

    fields, other = split_fields(rest)
    columns = _columns([token for at in words for token in tokens[at : at + 1]])
    if columns and len(record.text.offsets) != len(words):
        columns, other = {}, (*other, "attributes of tokens that a name cuts")
    record.columns, record.fields = columns, fields
    record.other = other + view.other + listed.further_keys()
    return Parsed(record, rewrite)


def _linked_spans(relations: object, marks: Sequence[Mark]) -> dict[tuple[int, str], int]:
    """Prodigy's relations hold copies of their spans. This is the mark that each end copies."""
    index = {tuple(map(str, mark[:3])): at for at, mark in enumerate(marks)}
    return {
        (number, end): index[key]
        for number, relation in enumerate(relations if isinstance(relations, list) else ())
        for end in ("head", "child")
        if isinstance(span := value_at(relation, (f"{end}_span",)), dict)
        and (key := tuple(str(span.get(part)) for part in CharSpan._fields)) in index
    }


def _relinked(relation: Object, end: str, values: Object, is_stale: bool) -> Object:
    """A relation's ``head`` or ``child`` is a token at the edge of its span."""
    old = relation[f"{end}_span"]
    gone = score_paths(old) if is_stale else ()
    new = {key: values.get(key, value) for key, value in old.items() if (key,) not in gone}
    edges = (key for key in ("token_end", "token_start") if key in old)
    edge = next((key for key in edges if old[key] == relation.get(end)), None)
    return relation | {f"{end}_span": new} | ({end: new[edge]} if edge else {})


def _counting(text: str, marks: Sequence[Mark], view: LayerView) -> CountedText | None:
    """None if the offsets count code points. Tools that run in a browser count otherwise."""
    is_piped = any(isinstance(item, dict) and "word" in item for item in view.items)
    if not (view.body.tokens or is_piped or any(mark.quote for mark in marks)):
        is_doccano = DOCCANO_KEY in view.body.rest and view.key in ("label", "entities")
        return by_word_edges(text, marks, is_doccano=is_doccano)
    if all(mark.quote in ("", text[mark.start : mark.end]) for mark in marks):
        return None
    # Label Studio spells a line break in a quote as two characters.
    quoted: dict[Hashable, Mark] = {
        at: mark._replace(quote=mark.quote.replace("\\n", "\n")) for at, mark in enumerate(marks)
    }
    counted, misfits = fit_offsets(text.replace(BOM, " "), quoted)
    for cause in misfits.values():
        raise InputError(cause, CHECK_OFFSETS)
    return counted


def cuts_a_word(text: str, *edges: int) -> bool:
    """Scripts without case may join words, so they do not count."""
    for at in edges:
        if at > 0 and text[at : at + 1].islower() and text[at - 1].lower().islower():
            return True
    return False


def _extents(
    text: str, tokens: list[Any], rest: Object, names: Sequence[CharSpan]
) -> tuple[Sequence[Offsets], list[int]]:
    """The file's own tokens, and where its sentences start, which are taken out of ``rest``."""
    if not tokens:
        return [], []
    if isinstance(tokens[0], str):
        return _located(text, words_of(tokens), names), []
    if isinstance(tokens[0], dict) and "start_pos" in tokens[0]:
        tokens = list(map(_from_flair, tokens))
    try:
        offsets = [(each.start, each.end) for each in convert(tokens, list[_Extent])]
        firsts = [each.start for each in convert(rest.pop("sents", []), list[_Extent])]
    except ValidationError as error:
        cause = f"a token or sentence lacks its offsets ({error})"
        raise InputError(cause, 'Give each a "start" and an "end"') from error
    if any(a > b for a, b in pairwise([0, *chain(*offsets), len(text)])):
        raise InputError("the tokens are not in order within the text", CHECK_OFFSETS)
    return offsets, firsts


def _from_flair(token: Any) -> Any:
    is_object = isinstance(token, dict)
    return {edge: token.get(f"{edge}_pos") for edge in ("start", "end")} if is_object else token


def _sentences(offsets: Sequence[Offsets], firsts: Sequence[int]) -> list[Sequence[Offsets]]:
    edges = sorted({0, len(offsets), *(bisect_left(offsets, (first,)) for first in firsts)})
    return [offsets[start:end] for start, end in pairwise(edges)]


def _located(text: str, tokens: Sequence[str], names: Sequence[CharSpan]) -> Sequence[Offsets]:
    """Beside bare tokens, offsets that cut words would be ones that count tokens."""
    passage = locate_tokens(text, tokens)
    if passage is None:
        raise InputError("the tokens do not spell the text", "Remove one of the two")
    inside = {at for start, end in passage.offsets for at in range(start + 1, end)}
    if any(name.start in inside or name.end in inside for name in names):
        cause = "the record has tokens and a text, and a name's offsets fall inside a token"
        raise InputError(cause, "Remove the text if they count tokens, and otherwise the tokens")
    return passage.offsets


def _columns(tokens: Sequence[Any]) -> Object:
    objects = [token for token in tokens if isinstance(token, dict)]
    known = *TOKEN_KEYS, "start_pos", "end_pos"
    keys = dict.fromkeys(key for token in objects for key in token if key not in known)
    return {key: [token.get(key) for token in objects] for key in keys}


def _are_pieces(items: Sequence[Any]) -> bool:
    """The items must be entities already."""
    keys = {"entity", "word", "start", "end"}
    return bool(items) and all(isinstance(item, dict) and keys <= item.keys() for item in items)


def _join_pieces(
    items: Sequence[Object], text: str, state: FileState
) -> tuple[list[CharSpan], list[float | None]]:
    """The entities and their scores. As in a pipeline, each is the mean of its pieces'."""
    names, means = [], []
    for group in _groups(items, text):
        names.append(CharSpan(group[0]["start"], group[-1]["end"], _tag(group[0]).label))
        scores = [score for each in group if (score := score_of(each, state.scores)) is not None]
        means.append(fmean(scores) if len(scores) == len(group) else None)
    return names, means


def _revise_pieces(
    items: Sequence[Object],
    text: str,
    old: Sequence[CharSpan],
    new: Mapping[CharSpan, float | None],
    state: FileState,
) -> list[Object]:
    """An entity with new edges is one piece. Each piece of a changed entity has its new score."""
    groups = {name[:2]: (name, own) for name, own in zip(old, _groups(items, text), strict=True)}
    covered, kept = {at for start, end, _ in new for at in range(start, end)}, set(old)
    pieces = [item for item in items if _tag(item) == OUTSIDE and item["start"] not in covered]
    for last, name in zip([None, *new], new, strict=False):
        start, end, label = name
        alone = {"entity": f"B-{label}", "word": text[start:end], "start": start, "end": end}
        was, group = groups.get(name[:2], (None, [alone]))
        if not (was and (was == name or is_renamed(was, name, state))):
            group = [with_score(_unscored(each), new[name], state.scores) for each in group]
        first, *rest = (_retyped(each, label) for each in group)
        is_twin = last and last.label == label and not text[last.end : start].strip()
        opens = is_twin and not {last, name} <= kept
        pieces += [first | {"entity": f"B-{label}"} if opens else first, *rest]
    return sorted(pieces, key=itemgetter("start"))


def _unscored(piece: Object) -> Object:
    return drop_keys(piece, score_paths(piece))


def _retyped(piece: Object, label: str) -> Object:
    return piece | {"entity": str(piece["entity"]).removesuffix(_tag(piece).label) + label}


def _groups(items: Sequence[Object], text: str) -> list[list[Object]]:
    groups = [[items[0]]]
    for last, item in pairwise(items):
        tags = _tag(last), _tag(item)
        is_same_word = str(item["word"]).startswith("##") and tags[0].label == tags[1].label
        is_next = not text[last["end"] : item["start"]].strip()
        if not (is_next and (is_same_word or continues(*tags))):
            groups.append([])
        groups[-1].append(item)
    return [group for group in groups if _tag(group[0]) != OUTSIDE]


def _tag(item: Object) -> Tag:
    """A pipeline takes a bare type to go on with an entity."""
    return parse_tag(str(item["entity"])) or Tag("I", str(item["entity"]))
