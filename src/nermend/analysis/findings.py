"""The rules that turn groups of errors into findings, each with its F1 impact and a next step.

Every step must be open to someone who cannot retrain the tagger or change its scores.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from math import sqrt
from typing import Any, NamedTuple

from nermend.analysis.error_table import ERRORS, REPAIR, UNTAGGED, ErrorRow, ErrorTable, Filter
from nermend.analysis.slices import Axis, Slice
from nermend.core.counts import ratio
from nermend.core.display import counted

_LONGEST_QUOTE = 40
_PLAIN = {
    "people": ("per", "person"),
    "organisations": ("org", "organisation", "organization"),
    "places": ("loc", "location"),
}

FEWEST_ERRORS = 5
_CLEAR_Z, _CLEAR_ODDS = 3.0, 2.0
"""How much harder than the other entities a slice must be. Many are tried, so the bar is high."""
_VAGUE = 0.5
"""The weight of a whole class of error, which says less about its cause than a pattern does."""
_SCATTERED = 0.25
"""Wrong types are told as one finding if no confusion has this share of them."""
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
        (Axis.ENTITY_LENGTH, key): (
            f"{{}} of {length} tokens",
            "Check that the gold is right to keep these whole. If so, list such names, for a "
            "prompt or for repair’s --gazetteer.",
        )
        for key, length in (("4-5", "4 or 5"), ("6+", "6 or more"))
    },
}

_MOST = 4
_SAME = 0.5
"""Two groups of errors that share more than this part of their union are one finding."""
_SLIGHT = 0.1
"""A group that ranks under this part of the first is not worth a reader's time."""
_FEWEST_PROBED = 5
_WORD_BOUND = {"unseen", "familiarity", "consistency", "confusion", "missing"}
"""The families whose errors may come from trusting an entity's words over its context."""
_TRUST_CONTEXT = (
    "Make it trust the context: say so in its prompt, or fit a repairer with --tagger, which asks "
    "again with the name hidden."
)


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    headline: str
    stake: float
    """The F1 that fixing its errors would gain, the gain of its command, or a difference."""
    detail: str
    step: str
    where: Filter
    """Its examples."""
    examples: int
    command: str = ""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class _ErrorGroup(NamedTuple):
    family: str
    """Only the best of a family becomes a finding."""
    subject: str
    """A plural, to go before "cost 3.1 points"."""
    where: Filter
    detail: str
    step: str
    weight: float = 1.0
    """The part of its impact that counts in the ranking."""


class _TypeNouns:
    """What to call the entities of a type: "places" for LOC, and "GPE names" for a rarer one."""

    def __init__(self, labels: Collection[str]) -> None:
        spelt = {n: [x for x in labels if x.casefold() in each] for n, each in _PLAIN.items()}
        self._plain = {found[0]: noun for noun, found in spelt.items() if len(found) == 1}

    def of(self, label: str | None, *, opening: bool = True) -> str:
        if label is not None and label not in self._plain:
            return f"{label} names"
        noun = "names" if label is None else self._plain[label]
        return noun.capitalize() if opening else noun


def choose_findings(table: ErrorTable, told: Sequence[Finding] = ()) -> list[Finding]:
    """Costliest first. They may share errors, so their impacts do not add up.

    ``told`` are findings that come before these, and whose errors need no other explanation.
    """
    explained = {number for finding in told for number in table.numbers(finding.where)}
    ranked = []
    for group in _apply_rules(table):
        errors, impact = table.numbers(group.where), table.impact(group.where)
        if impact > 0 and len(errors & explained) <= _SAME * len(errors):
            ranked.append((impact * group.weight, impact, group, errors))
    ranked.sort(key=lambda each: -each[0])
    chosen: list[tuple[float, _ErrorGroup, set[int]]] = []
    for rank, impact, group, errors in ranked:
        if len(told) + len(chosen) >= _MOST or rank < _SLIGHT * ranked[0][0]:
            break
        if not any(_repeats(group, errors, *each[1:]) for each in chosen):
            chosen.append((impact, group, errors))
    chosen.sort(key=lambda each: -each[0])
    return [_write_finding(table, impact, group, len(errors)) for impact, group, errors in chosen]


def format_impact(impact: float) -> str:
    """A difference of F1 in points, no finer than a sentence needs: ``3.1``."""
    return f"{100 * abs(impact):.{1 if abs(impact) >= 0.001 else 2}f}"


def _repeats(group: _ErrorGroup, errors: set[int], earlier: _ErrorGroup, told: set[int]) -> bool:
    whole = errors if earlier.family == MISMATCH else errors | told
    is_akin = group.family == earlier.family != MISMATCH
    return is_akin or len(errors & told) > _SAME * len(whole)


def _write_finding(table: ErrorTable, impact: float, group: _ErrorGroup, errors: int) -> Finding:
    """A group, with what the context alone, and what repair, make of its errors."""

    def count(facet: str, value: str) -> int:
        return table.count({**group.where, facet: value})

    detail, step = group.detail, group.step
    probed, enough = count("why", "probed"), count("why", "context_suffices")
    if group.family in _WORD_BOUND and probed >= _FEWEST_PROBED and enough:
        detail += f" The context alone was enough in {enough:,} of the {probed:,} probed."
        step = _TRUST_CONTEXT if 2 * enough > probed else step
    if tried := count(REPAIR, "right") + count(REPAIR, "wrong"):
        among = "" if tried == errors else " in its sample"
        detail += (
            f" Repair mends {count(REPAIR, 'right'):,} of the {counted(tried, 'error')}{among}."
        )
    headline = f"{group.subject} cost {format_impact(impact)} points."
    return Finding(group.family, headline, impact, detail, step, group.where, errors)


def _apply_rules(table: ErrorTable) -> Iterator[_ErrorGroup]:
    nouns = _TypeNouns(table.values("type"))
    yield from _find_absent_types(table, nouns)
    yield from _find_hard_slices(table, nouns)
    yield from _find_confusions(table, nouns)
    yield from _find_boundary_errors(table)
    yield from _find_missing(table, nouns)
    yield from _find_spurious(table, nouns)
    yield from _find_patterns(table)


def _find_absent_types(table: ErrorTable, nouns: _TypeNouns) -> Iterator[_ErrorGroup]:
    wanted, given = ({*table.values(facet)} - {UNTAGGED} for facet in ("gold", "tagged"))
    for label in sorted(wanted - given) if given else ():
        where = {**ERRORS, "gold": label}
        if len(found := table.where(where)) >= FEWEST_ERRORS:
            yield _ErrorGroup(
                MISMATCH,
                f"{nouns.of(label)}, a type that the tagger never gives,",
                where,
                f"All {len(found):,} count as errors{_list_strings(found)}.",
                f"If the tagger takes a prompt or a list of labels, add {label} there. If not, "
                "label more of them for repair to learn from.",
                2.0,
            )


def _find_hard_slices(table: ErrorTable, nouns: _TypeNouns) -> Iterator[_ErrorGroup]:
    for (axis, key), (subject, step) in _HARD.items():
        if group := _judge_slice(table, nouns, Slice(axis, key), subject, step):
            yield group
    unseen = Slice(Axis.FAMILIARITY, "unseen")
    step = "Collect lists of them, for a prompt or for repair’s --gazetteer."
    if group := _judge_slice(table, nouns, unseen, "{} unseen in training", step):
        yield group._replace(family="unseen")


def _judge_slice(
    table: ErrorTable, nouns: _TypeNouns, own: Slice, subject: str, step: str
) -> _ErrorGroup | None:
    """A slice is a candidate if it is clearly harder than the rest, and weighs by how much."""
    part = {own.axis.value: own.key}
    label = _find_main_type(table, {**ERRORS, **part}, "gold")
    within = {"gold": label} if label else {}
    size, wrong = _count_missed(table, within | part)
    everyone, all_wrong = _count_missed(table, within)
    others, others_wrong = everyone - size, all_wrong - wrong
    if wrong < FEWEST_ERRORS or not others:
        return None
    rate, rest, pooled = wrong / size, others_wrong / others, all_wrong / everyone
    spread = sqrt(pooled * (1 - pooled) * (1 / size + 1 / others))
    if rate - rest <= _CLEAR_Z * spread or rate * (1 - rest) < _CLEAR_ODDS * rest * (1 - rate):
        return None
    where = {**ERRORS, **within, **part}
    detail = (
        f"It gets {1 - rate:.0%} of them right, against {1 - rest:.0%} of the other "
        f"{nouns.of(label, opening=False)}. {_describe_commonest(table.where(where))}"
    )
    return _ErrorGroup(
        own.axis.value, subject.format(nouns.of(label)), where, detail, step, 1 - rest / rate
    )


def _count_missed(table: ErrorTable, where: Filter) -> tuple[int, int]:
    """How many gold entities there are, and how many of them the tagger does not have right."""
    gold = [row for row in table.where(where) if row.is_gold]
    return len(gold), sum(row.is_error for row in gold)


def _find_main_type(table: ErrorTable, where: Filter, facet: str) -> str | None:
    """The type that has most of these errors, if there is one, and it is not the only type."""
    labels = [label for label in table.values(facet) if label != UNTAGGED]
    total = table.count(where)
    main = (
        each for each in labels if 2 * table.count({**where, facet: each}) > total >= FEWEST_ERRORS
    )
    return next(main, None) if len(labels) > 1 else None


def _find_confusions(table: ErrorTable, nouns: _TypeNouns) -> Iterator[_ErrorGroup]:
    wrong = table.where({"class": "wrong_type"})
    cells = Counter((row.span.label, row.predicted[0].label) for row in wrong if row.is_gold)
    for (gold, given), count in cells.most_common(FEWEST_ERRORS):
        where = {"class": "wrong_type", "gold": gold, "tagged": given}
        detail = ""
        step = f"Label more {gold} and {given} names side by side, for a prompt or for repair."
        if 2 * (torn := table.count({**where, Axis.CONSISTENCY: "mixed"})) > count:
            detail = f" In {torn:,}, the string itself is labelled in several ways."
            step = f"Check where your guidelines draw the line between {gold} and {given}."
        elif 2 * (new := table.count({**where, Axis.FAMILIARITY: "unseen"})) > count:
            detail = f" {'All' if new == count else f'{new:,} of them'} are unseen in training."
            step = f"List {gold} names like these, for a prompt or for repair’s --gazetteer."
        yield _ErrorGroup(
            "confusion",
            f"{nouns.of(gold)} tagged as {nouns.of(given, opening=False)}",
            where,
            f"The boundaries are right in {counted(count, 'name')}"
            f"{_list_strings(table.where(where))}, "
            f"and the type is not.{detail if count > 1 else ''}",
            step,
        )
    if cells and max(cells.values()) < _SCATTERED * len(wrong):
        first, second = (f"{a} as {b} ({count:,})" for (a, b), count in cells.most_common(2))
        yield _ErrorGroup(
            "wrong_type",
            "Names given the wrong type",
            {"class": "wrong_type"},
            f"It finds {len(wrong):,} names exactly, and then mistakes their type: most often "
            f"{first} and {second}.",
            "If the tagger takes a prompt or labels, say there what sets these types apart. If "
            "not, label more of them for repair to learn from.",
            _VAGUE,
        )


def _find_boundary_errors(table: ErrorTable) -> Iterator[_ErrorGroup]:
    where = {"class": "boundary"}
    found = table.where(where)
    ways = {"too_long": "too long", "too_short": "too short", "split": "split"}
    counts = ((table.count({**where, "pattern": key}), way) for key, way in ways.items())
    parts = ", ".join(f"{count:,} {way}" for count, way in sorted(counts, reverse=True) if count)
    detail = f"It finds {counted(len(found), 'name')} only roughly: {parts}."
    step = "Check that the gold is consistent on where such names begin and end."
    weight = _VAGUE
    for edit, count in Counter(filter(None, map(_describe_edge, found))).most_common(1):
        if count >= max(FEWEST_ERRORS, len(found) / 10):
            detail, weight = f"{detail} In {count:,}, the tagger {edit}.", 1.0
            step += " A rule on the tagger’s output may mend the commonest case."
    yield _ErrorGroup("boundary", "Names with the wrong boundaries", where, detail, step, weight)


def _describe_edge(row: ErrorRow) -> str | None:
    """The one token by which a prediction is off, if that is all."""
    if len(row.predicted) != 1:
        return None
    (given,), gold, tokens = row.predicted, row.span, row.sentence.tokens
    edits = {
        (-1, 0): ("takes in a leading", given.start),
        (1, 0): ("leaves out a leading", gold.start),
        (0, 1): ("takes in a final", given.end - 1),
        (0, -1): ("leaves out a final", gold.end - 1),
    }
    edit = edits.get((given.start - gold.start, given.end - gold.end))
    return edit and f"{edit[0]} {_quote(tokens[edit[1]].lower())}"


def _find_missing(table: ErrorTable, nouns: _TypeNouns) -> Iterator[_ErrorGroup]:
    where = {"class": "missing"}
    if label := _find_main_type(table, where, "gold"):
        where["gold"] = label
    found, overall = table.where(where), table.overall
    step = "List names like these, for a prompt or for repair’s --gazetteer."
    if overall.precision - overall.recall > 0.1:
        step = (
            f"Its precision is {overall.precision:.0%} and its recall {overall.recall:.0%}, so it "
            f"leaves out more than it gets wrong. {step}"
        )
    detail = f"It puts no tag at all on {counted(len(found), 'name')}{_list_strings(found)}."
    subject = f"{nouns.of(label)} that it misses"
    yield _ErrorGroup("missing", subject, where, detail, step, 1.0 if label else _VAGUE)


def _find_spurious(table: ErrorTable, nouns: _TypeNouns) -> Iterator[_ErrorGroup]:
    where = {"class": "spurious"}
    if label := _find_main_type(table, where, "tagged"):
        where["tagged"] = label
    found = table.where(where)
    yield _ErrorGroup(
        "spurious",
        f"Spurious {nouns.of(label, opening=False)}",
        where,
        f"It finds {counted(len(found), 'name')} where the gold has none{_list_strings(found)}.",
        "Check whether the gold overlooks them. If not, rule such words out in a prompt, or "
        "filter them from the tagger’s output.",
        1.0 if label else _VAGUE,
    )


def _find_patterns(table: ErrorTable) -> Iterator[_ErrorGroup]:
    where = {**ERRORS, "pattern": "right_elsewhere"}
    if len(found := table.where(where)) >= FEWEST_ERRORS:
        yield _ErrorGroup(
            "right_elsewhere",
            f"Names that it gets right elsewhere in the same {table.unit}",
            where,
            f"There are {len(found):,} such errors{_list_strings(found)}.",
            "Pass it longer stretches of text, or repair its output, which compares the mentions.",
        )
    where = {**ERRORS, "pattern": "repeated"}
    found = table.where(where)
    if (strings := len({row.text for row in found})) > 1:
        yield _ErrorGroup(
            "repeated",
            f"Just {strings} strings",
            where,
            f"They make {ratio(len(found), table.count(ERRORS)):.0%} of all errors. "
            + _describe_commonest(found, strings),
            "Check their gold labels. If those are right, a rule for each string will mend them.",
        )
    where = {**ERRORS, "confidence": "doubtful"}
    doubted = table.count({"confidence": "doubtful"})
    tagged = len(table.rows) - table.count({"tagged": UNTAGGED})
    wrong = table.count(ERRORS) - table.count({**ERRORS, "tagged": UNTAGGED})
    share, caught = ratio(doubted, tagged), ratio(table.count(where), wrong)
    if table.count(where) >= FEWEST_ERRORS and caught >= 2 * share:
        yield _ErrorGroup(
            "doubtful",
            "Names of which it is under 90% sure",
            where,
            f"They are {share:.0%} of the names that it gives, and {caught:.0%} of the wrong ones.",
            "If people check its output, send them these first.",
            _VAGUE / 2,
        )


def _quote(text: str) -> str:
    return f"“{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}”"


def _list_strings(rows: Sequence[ErrorRow]) -> str:
    """Their commonest strings, to follow a noun."""
    strings = [_quote(text) for text, _ in Counter(row.text for row in rows).most_common(2)]
    return f" ({'such as ' * (len(rows) > 1)}{' and '.join(strings)})"


def _describe_commonest(rows: Sequence[ErrorRow], most: int = 2) -> str:
    """A sentence that names the strings with the most errors."""
    found = Counter(row.text for row in rows).most_common(most)
    repeats = found[0][1] > 2
    *first, last = (_quote(text) + f" (×{count:,})" * repeats for text, count in found)
    verb = "errs most on" if repeats else "errs on such names as"
    return f"It {verb} {', '.join(first)}{' and ' * bool(first)}{last}."
