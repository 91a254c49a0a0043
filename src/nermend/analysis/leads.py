"""The groups of errors that could make a finding: what to say of each, and what to do about it.

Every step must be open to someone who cannot retrain the tagger or change its scores.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import sqrt
from typing import NamedTuple

from nermend.analysis.consistency import UNTAGGED
from nermend.analysis.phrases import Nouns, commonest, quote, such_as
from nermend.analysis.slices import Axis, Slice
from nermend.analysis.spots import ERRORS, Filter, Spot, Spots
from nermend.core.display import counted
from nermend.scoring.counts import ratio

FEWEST = 5
_CLEAR_Z, _CLEAR_ODDS = 3.0, 2.0
"""How much harder than the other names a slice must be. Many are tried, so the bar is high."""
_VAGUE = 0.5
"""The weight of a whole class of error, which says less about its cause than a pattern does."""
_SCATTERED = 0.25
"""Wrong types are told as one finding if no confusion has this share of them."""


class Lead(NamedTuple):
    family: str
    """Only the best of a family becomes a finding."""
    subject: str
    """A plural, to go before "cost 3.1 points"."""
    where: Filter
    detail: str
    step: str
    weight: float = 1.0
    """The part of its stake that counts in the ranking."""


MISMATCH = "unshared_type"
"""The family whose errors follow from how the types are named, and need no other explanation."""

_HARD = {
    (Axis.FAMILIARITY, "seen_other_type"): (
        "{} that training has only as another type",
        "Check that the training text and the gold label these alike. If both are right, label "
        "more sentences with this sense, for repair to learn from.",
    ),
    (Axis.CONSISTENCY, "mixed"): (
        "{} whose string is labelled in several ways",
        "Check the labels of these strings against your guidelines. If they are right, label "
        "more sentences in which the context tells the senses apart, for a prompt or for repair.",
    ),
    (Axis.CAPITALS, "headline"): (
        "{} in sentences written all in capitals",
        "Restore the usual case of these sentences before tagging.",
    ),
    (Axis.CAPITALS, "all_capitals"): (
        "{} written in capitals",
        "List the abbreviations of your field, for a prompt or for repair’s --gazetteer.",
    ),
    (Axis.CAPITALS, "lower_case"): (
        "{} in lower case",
        "If they should have capitals, restore those before tagging. If not, list such names, "
        "for a prompt or for repair’s --gazetteer.",
    ),
    (Axis.SENTENCE_LENGTH, "1-9"): (
        "{} in sentences of under 10 tokens",
        "These have little context. Pass them to the tagger together with their neighbours.",
    ),
    (Axis.SENTENCE_LENGTH, "80+"): (
        "{} in sentences of 80 tokens or more",
        "Check that the tagger does not cut long input short, or split these sentences.",
    ),
    **{
        (Axis.NAME_LENGTH, key): (
            f"{{}} of {length} tokens",
            "Check that the gold is right to keep these whole. If so, list such names, for a "
            "prompt or for repair’s --gazetteer.",
        )
        for key, length in (("4-5", "4 or 5"), ("6+", "6 or more"))
    },
}


def leads(spots: Spots) -> Iterator[Lead]:
    nouns = Nouns(spots.values("type"))
    yield from _types_never_given(spots, nouns)
    yield from _hard_slices(spots, nouns)
    yield from _confusions(spots, nouns)
    yield from _boundaries(spots)
    yield from _missing(spots, nouns)
    yield from _spurious(spots, nouns)
    yield from _patterns(spots)


def _types_never_given(spots: Spots, nouns: Nouns) -> Iterator[Lead]:
    wanted, given = ({*spots.values(facet)} - {UNTAGGED} for facet in ("gold", "tagged"))
    for label in sorted(wanted - given) if given else ():
        where = {**ERRORS, "gold": label}
        if len(found := spots.where(where)) >= FEWEST:
            yield Lead(
                MISMATCH,
                f"{nouns.of(label)}, a type that the tagger never gives,",
                where,
                f"All {len(found):,} count as errors{such_as(found)}.",
                f"If the tagger takes a prompt or a list of labels, add {label} there. If not, "
                "label more of them for repair to learn from.",
                2.0,
            )


def _hard_slices(spots: Spots, nouns: Nouns) -> Iterator[Lead]:
    for (axis, key), (subject, step) in _HARD.items():
        if lead := _hard(spots, nouns, Slice(axis, key), subject, step):
            yield lead
    unseen = Slice(Axis.FAMILIARITY, "unseen")
    step = "Collect lists of them, for a prompt or for repair’s --gazetteer."
    if lead := _hard(spots, nouns, unseen, "{} unseen in training", step):
        yield lead._replace(family="unseen")


def _hard(spots: Spots, nouns: Nouns, own: Slice, subject: str, step: str) -> Lead | None:
    """A slice is a lead if it is clearly harder than the rest, and weighs by how much."""
    part = {own.axis.value: own.key}
    label = _main_type(spots, {**ERRORS, **part}, "gold")
    within = {"gold": label} if label else {}
    (names, wrong), (everyone, all_wrong) = _missed(spots, within | part), _missed(spots, within)
    others, others_wrong = everyone - names, all_wrong - wrong
    if wrong < FEWEST or not others:
        return None
    rate, rest, pooled = wrong / names, others_wrong / others, all_wrong / everyone
    spread = sqrt(pooled * (1 - pooled) * (1 / names + 1 / others))
    if rate - rest <= _CLEAR_Z * spread or rate * (1 - rest) < _CLEAR_ODDS * rest * (1 - rate):
        return None
    where = {**ERRORS, **within, **part}
    detail = (
        f"It gets {1 - rate:.0%} of them right, against {1 - rest:.0%} of the other "
        f"{nouns.of(label, opening=False)}. {commonest(spots.where(where))}"
    )
    return Lead(
        own.axis.value, subject.format(nouns.of(label)), where, detail, step, 1 - rest / rate
    )


def _missed(spots: Spots, where: Filter) -> tuple[int, int]:
    """How many gold names there are, and how many of them the tagger does not have right."""
    names = [spot for spot in spots.where(where) if spot.is_gold]
    return len(names), sum(spot.is_error for spot in names)


def _main_type(spots: Spots, where: Filter, facet: str) -> str | None:
    """The type that has most of these errors, if there is one, and it is not the only type."""
    labels = [label for label in spots.values(facet) if label != UNTAGGED]
    total = spots.count(where)
    main = (each for each in labels if 2 * spots.count({**where, facet: each}) > total >= FEWEST)
    return next(main, None) if len(labels) > 1 else None


def _confusions(spots: Spots, nouns: Nouns) -> Iterator[Lead]:
    wrong = spots.where({"class": "wrong_type"})
    cells = Counter((s.span.label, s.predicted[0].label) for s in wrong if s.is_gold)
    for (gold, given), count in cells.most_common(FEWEST):
        where = {"class": "wrong_type", "gold": gold, "tagged": given}
        detail = ""
        step = f"Label more {gold} and {given} names side by side, for a prompt or for repair."
        if 2 * (torn := spots.count({**where, Axis.CONSISTENCY: "mixed"})) > count:
            detail = f" In {torn:,}, the string itself is labelled in several ways."
            step = f"Check where your guidelines draw the line between {gold} and {given}."
        elif 2 * (new := spots.count({**where, Axis.FAMILIARITY: "unseen"})) > count:
            detail = f" {'All' if new == count else f'{new:,} of them'} are unseen in training."
            step = f"List {gold} names like these, for a prompt or for repair’s --gazetteer."
        yield Lead(
            "confusion",
            f"{nouns.of(gold)} tagged as {nouns.of(given, opening=False)}",
            where,
            f"The boundaries are right in {counted(count, 'name')}{such_as(spots.where(where))}, "
            f"and the type is not.{detail if count > 1 else ''}",
            step,
        )
    if cells and max(cells.values()) < _SCATTERED * len(wrong):
        first, second = (f"{a} as {b} ({count:,})" for (a, b), count in cells.most_common(2))
        yield Lead(
            "wrong_type",
            "Names given the wrong type",
            {"class": "wrong_type"},
            f"It finds {len(wrong):,} names exactly, and then mistakes their type: most often "
            f"{first} and {second}.",
            "If the tagger takes a prompt or labels, say there what sets these types apart. If "
            "not, label more of them for repair to learn from.",
            _VAGUE,
        )


def _boundaries(spots: Spots) -> Iterator[Lead]:
    where = {"class": "boundary"}
    found = spots.where(where)
    ways = {"too_long": "too long", "too_short": "too short", "split": "split"}
    counts = ((spots.count({**where, "pattern": key}), way) for key, way in ways.items())
    parts = ", ".join(f"{count:,} {way}" for count, way in sorted(counts, reverse=True) if count)
    detail = f"It finds {counted(len(found), 'name')} only roughly: {parts}."
    step = "Check that the gold is consistent on where such names begin and end."
    weight = _VAGUE
    for edit, count in Counter(filter(None, map(_edge, found))).most_common(1):
        if count >= max(FEWEST, len(found) / 10):
            detail, weight = f"{detail} In {count:,}, the tagger {edit}.", 1.0
            step += " A rule on the tagger’s output may mend the commonest case."
    yield Lead("boundary", "Names with the wrong boundaries", where, detail, step, weight)


def _edge(spot: Spot) -> str | None:
    """The one token by which a prediction is off, if that is all."""
    if len(spot.predicted) != 1:
        return None
    (given,), gold, tokens = spot.predicted, spot.span, spot.sentence.tokens
    edits = {
        (-1, 0): ("takes in a leading", given.start),
        (1, 0): ("leaves out a leading", gold.start),
        (0, 1): ("takes in a final", given.end - 1),
        (0, -1): ("leaves out a final", gold.end - 1),
    }
    edit = edits.get((given.start - gold.start, given.end - gold.end))
    return edit and f"{edit[0]} {quote(tokens[edit[1]].lower())}"


def _missing(spots: Spots, nouns: Nouns) -> Iterator[Lead]:
    where = {"class": "missing"}
    if label := _main_type(spots, where, "gold"):
        where["gold"] = label
    found, overall = spots.where(where), spots.overall
    step = "List names like these, for a prompt or for repair’s --gazetteer."
    if overall.precision - overall.recall > 0.1:
        step = (
            f"Its precision is {overall.precision:.0%} and its recall {overall.recall:.0%}, so it "
            f"leaves out more than it gets wrong. {step}"
        )
    detail = f"It puts no tag at all on {counted(len(found), 'name')}{such_as(found)}."
    yield Lead("missing", f"{nouns.of(label)} that it misses", where, detail, step, _class(label))


def _spurious(spots: Spots, nouns: Nouns) -> Iterator[Lead]:
    where = {"class": "spurious"}
    if label := _main_type(spots, where, "tagged"):
        where["tagged"] = label
    found = spots.where(where)
    yield Lead(
        "spurious",
        f"Spurious {nouns.of(label, opening=False)}",
        where,
        f"It finds {counted(len(found), 'name')} where the gold has none{such_as(found)}.",
        "Check whether the gold overlooks them. If not, rule such words out in a prompt, or "
        "filter them from the tagger’s output.",
        _class(label),
    )


def _class(label: str | None) -> float:
    return 1.0 if label else _VAGUE


def _patterns(spots: Spots) -> Iterator[Lead]:
    where = {**ERRORS, "pattern": "right_elsewhere"}
    if len(found := spots.where(where)) >= FEWEST:
        yield Lead(
            "right_elsewhere",
            f"Names that it gets right elsewhere in the same {spots.unit}",
            where,
            f"There are {len(found):,} such errors{such_as(found)}.",
            "Pass it longer stretches of text, or repair its output, which compares the mentions.",
        )
    where = {**ERRORS, "pattern": "repeated"}
    if (strings := _strings(found := spots.where(where))) > 1:
        yield Lead(
            "repeated",
            f"Just {strings} strings",
            where,
            f"They make {ratio(len(found), spots.count(ERRORS)):.0%} of all errors. "
            + commonest(found, strings),
            "Check their gold labels. If those are right, a rule for each string will mend them.",
        )
    where = {**ERRORS, "confidence": "doubtful"}
    doubted = spots.count({"confidence": "doubtful"})
    tagged = len(spots.all) - spots.count({"tagged": UNTAGGED})
    wrong = spots.count(ERRORS) - spots.count({**ERRORS, "tagged": UNTAGGED})
    share, caught = ratio(doubted, tagged), ratio(spots.count(where), wrong)
    if spots.count(where) >= FEWEST and caught >= 2 * share:
        yield Lead(
            "doubtful",
            "Names of which it is under 90% sure",
            where,
            f"They are {share:.0%} of the names that it gives, and {caught:.0%} of the wrong ones.",
            "If people check its output, send them these first.",
            _VAGUE / 2,
        )


def _strings(spots: Sequence[Spot]) -> int:
    return len({spot.text for spot in spots})
