"""Which of a file's layers is the gold, and which the prediction. Every format asks here."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from nermend.core import InputError
from nermend.core.errors import listed, quoted
from nermend.formats.layers import Claim, Evidence, Layer, is_annotation
from nermend.formats.source import Choice, FileRole, Source

_OPTIONS = {Claim.GOLD: "--tag-column", Claim.PREDICTION: "--pred-column"}


def choose_layer(layers: Sequence[Layer], source: Source, line: int | None = None) -> Layer:
    """Options decide first, then names, and then, in a file without headings, position."""
    try:
        source.choice = _choose(layers, source)
    except InputError as error:
        raise error.on_line(line) from error
    return source.choice.layer


def _choose(layers: Sequence[Layer], source: Source) -> Choice:
    found = [layer for layer in layers if layer.evidence >= Evidence.NAME]
    gold, predicted = source.reading.get("tag_column"), source.reading.get("pred_column")
    side = Claim.PREDICTION if source.role.is_prediction else Claim.GOLD
    given = predicted if side is Claim.PREDICTION else gold
    names = [name for name in source.layer_names if not name.isdecimal()]
    partner, is_stated = None, bool(given)
    if source.role.holds_both:
        pair = _pair(_find_named(layers, gold, Claim.GOLD), _find_named(layers, predicted), found)
        layer, partner = pair if side is Claim.GOLD else pair[::-1]
    elif named := _find_named(layers, given, side):
        layer = named
    elif side is Claim.PREDICTION:
        inherited = None
        with suppress(InputError):  # it need not have the gold's layer
            inherited = _find_named(layers, gold)
        spare = [
            e for e in found if source.role is FileRole.PREDICTION_NAMED_TWICE or is_annotation(e)
        ]
        layer = _only(_predictions(found, inherited) or spare, side, layers)
        is_stated = layer == inherited and layer.is_positional
    else:
        is_own = source.role is FileRole.GOLD_NAMED_TWICE  # else --pred-column is for another file
        taken = [e for e in found if e.answers_to(names) and (is_own or e.claim is Claim.NOTHING)]
        rest = [each for each in found if each not in taken]
        layer = _only(_golds(rest or found, source.role), side, layers)
    unread = _apart(_apart([e for e in layers if e.evidence > Evidence.NONE], layer), partner)
    doubts = [e for e in unread if e.sample != layer.sample and not e.answers_to(names)]
    is_unclaimed = layer.claim is not side and not layer.is_positional
    if partner and source.role.is_prediction and is_unclaimed:
        doubts.append(partner)
    return Choice(layer, _apart(found, layer), () if is_stated else doubts)


def _golds(found: Sequence[Layer], role: FileRole) -> Sequence[Layer]:
    if role is FileRole.ANY:
        found = [each for each in found if each.evidence is Evidence.CONTENT] or found
    if found and found[-1].is_positional:
        return _like_last(found)
    claims = [Claim.GOLD, Claim.ENTITIES, Claim.NOTHING]
    ranked = [_claiming(found, claim) for claim in claims]
    best = next(filter(None, ranked), [])
    if best is ranked[1] and role is not FileRole.ANY:  # ``ner`` may be a tagger's, beside the gold
        best = best + [e for e in ranked[2] if not e.is_empty and _is_like(e, best[0])]
    if all(each.is_empty for each in best):
        best = [each for rank in ranked for each in rank if each in best or not each.is_empty]
    return best or (found if role in (FileRole.ANY, FileRole.GOLD_NAMED_TWICE) else [])


def _predictions(found: Sequence[Layer], inherited: Layer | None = None) -> Sequence[Layer]:
    """``ner_tags`` settles nothing here: a tagger's output often keeps the gold under it."""
    if named := _claiming(found, Claim.PREDICTION):
        return named
    rest = [each for each in found if each.claim is not Claim.GOLD]
    if inherited and inherited.claim is not Claim.GOLD:
        return [inherited, *(e for e in _apart(rest, inherited) if _is_like(e, inherited))]
    if rest and rest[-1].is_positional:
        return alike if len(alike := _like_last(rest)) > 2 else rest[-1:]
    return rest


def _pair(gold: Layer | None, guess: Layer | None, found: Sequence[Layer]) -> tuple[Layer, Layer]:
    """One file holds both. One role must be settled, and the other is chosen from what is left."""
    if gold and guess and not _apart([gold], guess):
        raise InputError(f"{quoted(gold.name)} is named as gold and as prediction", "Name two")
    free = _apart(_apart(found, gold), guess)
    if len(free) < (not gold) + (not guess):
        cause = f"this file holds {_held(found)}, so there is nothing to compare"
        remedy = "Give a second file, or three columns or keys: the words, gold and prediction"
        raise InputError(cause, remedy)
    if not guess:
        rest = _predictions(free)
        if not (gold or _claiming(free, Claim.GOLD) or _claiming(free, Claim.PREDICTION)):
            rest = rest if free[-1].is_positional else list(free)
        guess = _only(rest, Claim.PREDICTION, found)
    return gold or _only(_golds(_apart(free, guess), FileRole.GOLD), Claim.GOLD, found), guess


def _find_named(
    layers: Sequence[Layer], given: object, side: Claim = Claim.PREDICTION
) -> Layer | None:
    """The layer that an option names. Commas join several; of ``a/b``, a file has one."""
    if given is None or not (name := str(given).strip()):
        return None
    for matches in (
        [each for each in layers if name == each.name],
        *([e for e in layers if name.casefold() in e.aliases[:count]] for count in (1, 2, 3)),
    ):
        if matches:
            return _only([e for e in matches if e.evidence > Evidence.NONE] or matches, side, ())
    if matches := [each for each in layers if each.answers_to(name.split("/"))]:
        return _only(matches, side, ())
    parts = [_find_named(layers, part, side) for part in name.split(",") if "," in name]
    if joined := list(filter(None, parts)):
        places = tuple(dict.fromkeys(place for each in joined for place in each.places))
        return replace(joined[0], name=name, places=places)
    cause = f"there is no column or key {quoted(name)}: the file holds {_held(layers)}"
    more = "; where predictions differ, give each one's, as in a/b" * (side is Claim.PREDICTION)
    raise InputError(cause, f"Give {_OPTIONS[side]} one of {_listed(layers)}{more}")


def _only(possible: Sequence[Layer], side: Claim, layers: Sequence[Layer]) -> Layer:
    role, remedy = side.name.lower(), f"Name it with {_OPTIONS[side]}"
    if len(possible) > 1:
        which = "either" if len(possible) == 2 else "any"
        raise InputError(f"of {_listed(possible)}, {which} could be the {role}", remedy)
    if not possible:
        raise InputError(f"this file has no {role}: it holds {_held(layers)}", remedy)
    return possible[0]


def _like_last(layers: Sequence[Layer]) -> list[Layer]:
    return [each for each in layers if _is_like(layers[-1], each)]


def _is_like(layer: Layer, other: Layer) -> bool:
    """Whether it could be another tagging with the types of ``other``."""
    return not layer.types or not layer.types.isdisjoint(other.types)


def _claiming(layers: Sequence[Layer], claim: Claim) -> list[Layer]:
    return [layer for layer in layers if layer.claim is claim]


def _apart(layers: Sequence[Layer], taken: Layer | None) -> list[Layer]:
    return [each for each in layers if not (taken and {*each.places} & {*taken.places})]


def _held(layers: Sequence[Layer]) -> str:
    if found := [layer for layer in layers if layer.evidence >= Evidence.NAME]:
        return f"entities only under {_listed(found)}"
    return "no tags or entities" + f", only {_listed(layers)}" * bool(layers)


def _listed(layers: Sequence[Layer]) -> str:
    return listed([layer.shown for layer in layers])
