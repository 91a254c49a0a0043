"""Finding the layers among a file's columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from nermend.core import InputError, Span
from nermend.core.errors import quoted
from nermend.formats.columns.shape import (
    BLANKS,
    DOCUMENT_HEADING,
    HIPE_LAYER,
    SENTENCE_HEADING,
    Sample,
    hold_tags,
    most,
)
from nermend.formats.layers import (
    Claim,
    Evidence,
    Layer,
    claim_of,
    entity_types,
    is_syntax,
    names_a_role,
    number_evidence,
    types_in,
    weigh_syntax,
)
from nermend.formats.tags import OUTSIDE, find_chunks, is_bare_type, parse_tag

_FEWEST_NESTED = 5


def column_layers(sample: Sample, token: int, labels: Sequence[str] | None) -> list[Layer]:
    """One for each column but the tokens', and one for two that hold outer and inner entities."""
    layers = [_layer(sample, at, token, labels) for at in range(sample.width) if at != token]
    if HIPE_LAYER in sample.headings:  # the others are read only if an option names them
        evidence = {HIPE_LAYER: Evidence.CONTENT}
        return [replace(each, evidence=evidence.get(each.name, Evidence.NONE)) for each in layers]
    layers = _without_syntax(list(_with_traces(sample, layers)))
    found = [layer for layer in layers if layer.evidence >= Evidence.NAME]
    if not found:  # reading the likeliest one shows what is wrong with it
        likely = [each for each in layers if each.claim is not Claim.NOTHING] or layers
        return [replace(e, evidence=Evidence.CONTENT) if e is likely[-1] else e for e in layers]
    if len({layer.name for layer in found}) == 1 < len(found):  # files were pasted together
        layers = [_by_position(layer) for layer in layers]
        found = [layer for layer in layers if layer.evidence >= Evidence.NAME]
    for outer, inner in pairwise(found):
        if _nests(sample, outer, inner):
            both = replace(outer, name=f"{outer.name},{inner.name}", aliases=())
            layers = [
                replace(e, evidence=Evidence.NONE) if e in (outer, inner) else e for e in layers
            ]
            return [*layers, replace(both, places=outer.places + inner.places)]
    return layers


def require_running_text(sample: Sample, token: int, tags: int) -> None:
    """A list of entities, or a heading that is not known, would pass for tokens with IO tags."""
    words, cells = sample.columns[token], sample.columns[tags]
    types = set(cells) - {"O"}
    is_bare = not any(map(parse_tag, types)) and all(map(is_bare_type, types))
    spaced = sum(" " in word for word in words) / len(words)
    if "O" not in cells:
        is_list = is_bare or (spaced > 0.5 and all(" " not in cell for cell in types))
    else:
        is_list = is_bare and spaced > 0.25 and not most(cell == "O" for cell in cells)
    if is_list and (len(cells) > 1 or spaced):
        raise InputError(
            "each row holds a whole entity and its type, and the file has no running text",
            "Give a row for each token, those outside entities too, or JSON with each text and "
            "the offsets of its entities",
            line=sample.first_line,
        )
    is_odd = cells[0] != "O" and not cells[0].isupper() and cells[0] not in cells[1:]
    if is_bare and is_odd and not sample.headings and "".join(types - {cells[0]}).isupper():
        cause = f"{quoted(cells[0])} could be a heading or a type"
        remedy = "If this row has headings, name one with --token-column; else add a row of them"
        raise InputError(cause, remedy, line=sample.first_line)


def _layer(sample: Sample, at: int, token: int, labels: Sequence[str] | None) -> Layer:
    cells, heading = sample.columns[at], sample.headings[at] if sample.headings else ""
    claim, evidence = claim_of(heading), Evidence.NONE
    is_numbers = all(cell.isdecimal() and len(cell) < 4 for cell in cells)
    if hold_tags(cells):
        evidence = Evidence.CONTENT
    elif is_numbers and not _is_id(heading) and (heading or at > token):
        is_meant = claim is not Claim.NOTHING if heading else at == sample.width - 1
        evidence = number_evidence(list(map(int, cells)), labels, is_meant=is_meant)
    elif names_a_role(heading):
        evidence = Evidence.NAME
    types = types_in(cells)
    if evidence > Evidence.NONE and is_syntax(types, cells):
        claim = claim if claim in (Claim.GOLD, Claim.PREDICTION) else Claim.SYNTAX
    aliases = heading.casefold(), str(at + 1)
    name = heading or str(at + 1)
    layer = Layer(name, (at,), evidence, claim, aliases, types=types, sample=tuple(cells))
    return replace(layer, is_positional=not sample.headings, is_empty=set(cells) == {"O"})


def _by_position(layer: Layer) -> Layer:
    return replace(layer, name=str(layer.places[0] + 1), is_positional=True, claim=Claim.NOTHING)


def _without_syntax(layers: Sequence[Layer]) -> list[Layer]:
    """Phrase chunks are read only from a file that has nothing else."""
    weighed = weigh_syntax(layers)
    if any(each.evidence >= Evidence.NAME for each in weighed):
        return weighed
    return [replace(e, claim=Claim.NOTHING) if e.claim is Claim.SYNTAX else e for e in layers]


def _with_traces(sample: Sample, layers: Sequence[Layer]) -> Iterator[Layer]:
    """A tagger may leave cells blank for O, and so all of them if it finds nothing."""
    known = {each.casefold() for each in entity_types(layers)}
    for before, layer in zip([None, *layers], layers, strict=False):
        cells = sample.columns[layer.places[0]]
        filled = [cell for cell in cells if cell not in BLANKS]
        if filled:
            is_sparse = len(filled) < len(cells)
            is_trace = most(
                cell.casefold() in known or (is_sparse and cell.isupper() and is_bare_type(cell))
                for cell in filled
            )
        else:  # without headings, a blank column most often only fills a place
            follows_tags = before and before.evidence is Evidence.CONTENT and layer is layers[-1]
            is_trace = bool(sample.headings or follows_tags) and not _is_id(layer.name)
        is_new = is_trace and layer.evidence is Evidence.NONE
        yield replace(layer, evidence=Evidence.POSSIBLE, is_empty=not filled) if is_new else layer


def _is_id(heading: str) -> bool:
    return bool(SENTENCE_HEADING.fullmatch(heading) or DOCUMENT_HEADING.fullmatch(heading))


def _nests(sample: Sample, outer: Layer, inner: Layer) -> bool:
    """Whether one column's entities lie inside the other's and differ from them, as in GermEval."""
    if {outer.claim, inner.claim} & {Claim.GOLD, Claim.PREDICTION} or not outer.types & inner.types:
        return False
    outside, inside = (_spans(sample.columns[each.places[0]]) for each in (outer, inner))
    covered = {at for span in outside for at in range(span.start, span.end)}
    nested = [s for s in inside - outside if covered.issuperset(range(s.start, s.end))]
    return len(nested) >= max(_FEWEST_NESTED, 0.9 * len(inside)) and 2 * len(inside) < len(outside)


def _spans(cells: Sequence[str]) -> set[Span]:
    return {chunk.span for chunk in find_chunks([parse_tag(cell) or OUTSIDE for cell in cells])}
