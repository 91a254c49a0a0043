"""An explanation: the cases added up, the diagnosis, and the findings in plain sentences."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from nermend.core.counts import Interval, ratio, wilson_interval
from nermend.core.display import counted
from nermend.core.phrases import SEEN, SEEN_GROUPS, UNSEEN
from nermend.explain.cases import Case, Cause, SpanPrediction, Verdict, check_topic
from nermend.explain.shortcuts import Giveaway
from nermend.scoring import Counts

_RESAMPLES = 2000
_CONDITIONS: dict[str, Callable[[Case], SpanPrediction]] = {
    "full": attrgetter("full"),
    "word_only": attrgetter("word"),
    "context_only": attrgetter("context"),
    "oracle": attrgetter("oracle"),
}

_NEARLY_ALL, _NEARLY_NONE = 0.9, 0.02
_CLEAR_LEAD = 0.2
_FEWEST = 10
"""A smaller group gets no sentence of its own."""


class Diagnosis(StrEnum):
    WORD_ONLY = "word_only"
    MOSTLY_WORD = "mostly_word"
    BOTH = "both"
    MOSTLY_CONTEXT = "mostly_context"
    CONTEXT_ONLY = "context_only"
    NOTHING_RIGHT = "nothing_right"


_HEADLINES = {
    Diagnosis.WORD_ONLY: "This tagger reads only the name itself, and not its context.",
    Diagnosis.MOSTLY_WORD: "This tagger leans on the name more than on its context.",
    Diagnosis.BOTH: "This tagger leans on the name and its context about equally.",
    Diagnosis.MOSTLY_CONTEXT: "This tagger leans on the context more than on the name.",
    Diagnosis.CONTEXT_ONLY: "This tagger reads only the context, and not the name.",
    Diagnosis.NOTHING_RIGHT: "This tagger gets no name right, so it shows no reason for one.",
}


@dataclass(frozen=True, slots=True)
class SwapTotals:
    """What became of the entities that the tagger had right, with other entities in their place."""

    unseen: int
    unseen_right: int
    other_type: int
    followed_word: int
    followed_context: int

    def intervals(self) -> dict[str, Interval]:
        """95% intervals for its three shares, where each entity of a random sample had one swap."""
        return {
            "unseen_right": wilson_interval(self.unseen_right, self.unseen, 1.96),
            "followed_word": wilson_interval(self.followed_word, self.other_type, 1.96),
            "followed_context": wilson_interval(self.followed_context, self.other_type, 1.96),
        }


@dataclass(frozen=True, slots=True)
class CaseTotals:
    scores: Mapping[str, Counts]
    verdicts: Mapping[Verdict, int]
    errors: int
    causes: Mapping[Cause, int]
    swaps: SwapTotals

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "CaseTotals":
        verdicts, causes = Counter(c.verdict for c in cases), Counter(c.cause for c in cases)
        swaps = [(case.label, swap) for case in cases if case.is_right for swap in case.swaps]
        same = [swap.reading.is_a(label) for label, swap in swaps if swap.label == label]
        other = [(label, swap) for label, swap in swaps if swap.label != label]
        return cls(
            {name: _count_matches(cases, condition) for name, condition in _CONDITIONS.items()},
            {verdict: verdicts[verdict] for verdict in Verdict},
            sum(not case.is_right for case in cases),
            {cause: causes[cause] for cause in Cause},
            SwapTotals(
                len(same),
                sum(same),
                len(other),
                sum(swap.reading.label == swap.label for _, swap in other),
                sum(swap.reading.label == label for label, swap in other),
            ),
        )

    @property
    def names(self) -> int:
        return self.scores["full"].gold

    def share(self, verdict: Verdict) -> float:
        return ratio(self.verdicts[verdict], self.names)

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: counts.to_dict() for name, counts in self.scores.items()},
            "verdicts": dict(self.verdicts),
            "errors": self.errors,
            "causes": dict(self.causes),
            "swaps": asdict(self.swaps),
        }


@dataclass(frozen=True)
class Explanation:
    cases: tuple[Case, ...]
    unit: str
    """What is counted: "name" or "token"."""
    total: int
    """How many of those the gold has; more than were probed, in a sample."""
    intervals: Mapping[str, Interval]
    """For each F1 and each verdict's share; empty unless there was a limit."""
    invented: tuple[str, ...]
    """The types whose unseen entities had to be made up."""
    shares: Mapping[str, float]
    """Of the whole gold: "honorifics", "sports" and "seen", where each applies."""
    giveaways: tuple[Giveaway, ...]
    gauges: Mapping[str, Mapping[str, float]]
    """The mean of each gate or attention weight, by group of tokens."""
    notes: tuple[str, ...] = ()
    swap_intervals: Mapping[str, Interval] = field(default_factory=dict)
    """For the swaps' three shares; empty unless only a sample of the right entities was swapped."""

    @cached_property
    def overall(self) -> CaseTotals:
        return CaseTotals.of(self.cases)

    @cached_property
    def by_type(self) -> dict[str, CaseTotals]:
        """A false entity counts under the type that it was given."""
        groups = self._totals_by(lambda case: case.label or case.full.label)
        return dict(sorted(groups.items()))

    @cached_property
    def by_familiarity(self) -> dict[str, CaseTotals]:
        groups = self._totals_by(lambda case: case.familiarity)
        return {key: groups[key] for key in SEEN_GROUPS if key in groups}

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """Judged on the entities that it gets right. The swaps count as much as the probes."""
        swaps = self.overall.swaps
        follows = swaps.followed_word, swaps.followed_context
        shares = (ratio(n, swaps.other_type) for n in follows)
        return _choose_diagnosis(_right_cases(self.cases), bool(swaps.other_type), *shares)

    @cached_property
    def findings(self) -> list[str]:
        """The tables in plain sentences."""
        noun, right = "name" if self.unit == "name" else "name token", _right_cases(self.cases)
        return [
            _headline(self.diagnosis, right, self.overall.swaps),
            *[f"That rests on only {counted(len(right), noun)}."] * (0 < len(right) < _FEWEST),
            *_describe_probes(right, noun),
            *_describe_swaps(self.overall.swaps, self.swap_intervals),
            *_describe_unseen(self.by_familiarity, noun),
            *_describe_types(self.by_type),
            *_describe_errors(self.overall),
        ]

    @property
    def listed(self) -> list[Case]:
        """The entities and the errors: every case but the tokens rightly left outside entities."""
        return [case for case in self.cases if case.label or not case.is_right]

    def examples(self, topic: str) -> list[Case]:
        """The cases with a verdict or a cause."""
        check_topic(topic)
        return [case for case in self.listed if topic in (case.verdict, case.cause)]

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.overall.to_dict(),
            "unit": self.unit,
            "total": self.total,
            "diagnosis": self.diagnosis,
            "findings": self.findings,
            "intervals": dict(self.intervals),
            "swap_intervals": dict(self.swap_intervals),
            "by_type": {key: totals.to_dict() for key, totals in self.by_type.items()},
            "familiarity": {key: totals.to_dict() for key, totals in self.by_familiarity.items()},
            "invented": self.invented,
            "shares": dict(self.shares),
            "giveaways": [each.to_dict() for each in self.giveaways],
            "inside": dict(self.gauges),
            "cases": [case.to_dict() for case in self.listed],
        }

    def _totals_by(self, key: Callable[[Case], str | None]) -> dict[str, CaseTotals]:
        groups: dict[str, list[Case]] = defaultdict(list)
        for case in self.cases:
            if name := key(case):
                groups[name].append(case)
        return {name: CaseTotals.of(cases) for name, cases in groups.items()}


def bootstrap_intervals(cases: Sequence[Case], seed: int) -> dict[str, Interval]:
    """95% intervals for each condition's F1 and each verdict's share, resampling sentences."""
    tallies = [CaseTotals.of(list(group)) for _, group in groupby(cases, attrgetter("index"))]
    # (sentence, figure, its numerator and denominator)
    terms = np.array(
        [
            [(2 * c.correct, c.gold + c.predicted) for c in totals.scores.values()]
            + [(count, totals.names) for count in totals.verdicts.values()]
            for totals in tallies
        ]
    )
    rng, size = np.random.default_rng(seed), len(terms)
    sums = np.array([terms[rng.integers(size, size=size)].sum(axis=0) for _ in range(_RESAMPLES)])
    low, high = np.quantile(sums[..., 0] / np.maximum(sums[..., 1], 1), [0.025, 0.975], axis=0)
    bounds = zip(low.tolist(), high.tolist(), strict=True)
    return dict(zip((*_CONDITIONS, *Verdict), bounds, strict=True))


def is_settled(cases: Sequence[Case]) -> bool:
    """Whether the diagnosis is the same at both ends of the swaps' intervals."""
    right, swaps = _right_cases(cases), CaseTotals.of(cases).swaps
    bounds = swaps.intervals()
    ends = zip(bounds["followed_word"], bounds["followed_context"][::-1], strict=True)
    return len({_choose_diagnosis(right, bool(swaps.other_type), *end) for end in ends}) == 1


def _choose_diagnosis(
    right: Sequence[Case], has_swaps: bool, follows_word: float, follows_context: float
) -> Diagnosis:
    if not right:
        return Diagnosis.NOTHING_RIGHT
    word, context = _share(right, "word_suffices"), _share(right, "context_suffices")
    if word >= _NEARLY_ALL and max(context, follows_context) <= _NEARLY_NONE:
        return Diagnosis.WORD_ONLY
    if context >= _NEARLY_ALL and max(word, follows_word) <= _NEARLY_NONE:
        return Diagnosis.CONTEXT_ONLY
    lead = word - context
    if has_swaps:
        lead = (lead + follows_word - follows_context) / 2
    if abs(lead) < _CLEAR_LEAD:
        return Diagnosis.BOTH
    return Diagnosis.MOSTLY_WORD if lead > 0 else Diagnosis.MOSTLY_CONTEXT


def _headline(diagnosis: Diagnosis, right: Sequence[Case], swaps: SwapTotals) -> str:
    forgets = swaps.unseen and swaps.unseen_right / swaps.unseen <= 1 - _NEARLY_ALL
    if diagnosis is Diagnosis.WORD_ONLY and forgets:
        return "This tagger only looks names up. It does not read their context."
    if diagnosis is Diagnosis.CONTEXT_ONLY:
        before, after = _share(right, "before_suffices"), _share(right, "after_suffices")
        if max(before, after) >= _NEARLY_ALL and min(before, after) <= _NEARLY_NONE:
            side = "previous" if before > after else "next"
            return f"This tagger reads only the context, and of that only the {side} word."
    return _HEADLINES[diagnosis]


def _describe_probes(right: Sequence[Case], noun: str) -> Iterator[str]:
    if not right:
        return
    word, context = _share(right, "word_suffices"), _share(right, "context_suffices")
    before, after = _share(right, "before_suffices"), _share(right, "after_suffices")
    near = f" ({before:.0%} from just the previous word, {after:.0%} from just the next)"
    yield (
        f"Of the {counted(len(right), noun)} that it gets right, it gets {word:.0%} from the "
        f"word alone, and {context:.0%} from the context alone{near if before or after else ''}."
    )


def _describe_swaps(swaps: SwapTotals, bounds: Mapping[str, Interval]) -> Iterator[str]:
    def within(key: str) -> str:
        return " ({:.0%} to {:.0%})".format(*bounds[key]) if bounds else ""

    if swaps.unseen:
        yield (
            "With an unseen name of the same type in their place, it is still right "
            f"{swaps.unseen_right / swaps.unseen:.0%} of the time{within('unseen_right')}."
        )
    if swaps.other_type:
        yield (
            "With a name of another type in their place, it follows the name "
            f"{swaps.followed_word / swaps.other_type:.0%} of the time{within('followed_word')}, "
            f"and the context {swaps.followed_context / swaps.other_type:.0%}"
            f"{within('followed_context')}."
        )
    if bounds and (size := max(swaps.unseen, swaps.other_type)):
        yield (
            f"Those are 95% intervals, from swapping a sample of {counted(size, 'name')}. "
            "To swap them all, run explain with --swaps 1."
        )


def _describe_unseen(groups: Mapping[str, CaseTotals], noun: str) -> Iterator[str]:
    if SEEN in groups and UNSEEN in groups and groups[SEEN].names and groups[UNSEEN].names:
        seen, unseen = groups[SEEN].scores, groups[UNSEEN].scores
        yield (
            f"It finds {seen['full'].recall:.0%} of the {noun}s seen in training, and "
            f"{unseen['full'].recall:.0%} of the unseen ones. From the context alone it finds "
            f"{unseen['context_only'].recall:.0%} of the unseen ones."
        )


def _describe_types(groups: Mapping[str, CaseTotals]) -> Iterator[str]:
    shares = {k: t.scores["context_only"].recall for k, t in groups.items() if t.names >= _FEWEST}
    if shares and max(shares.values()) - min(shares.values()) >= _CLEAR_LEAD / 2:
        least, *_, most = sorted(shares, key=shares.__getitem__)
        yield (
            f"The context says most about {most} ({shares[most]:.0%} from it alone), and least "
            f"about {least} ({shares[least]:.0%})."
        )


def _describe_errors(overall: CaseTotals) -> Iterator[str]:
    if not overall.errors:
        return
    word, context = overall.causes[Cause.WORD], overall.causes[Cause.CONTEXT]
    yield (
        f"Of its {counted(overall.errors, 'error')}, the word overrode a context that was right "
        f"in {word:,}, and the context overrode a word that was right in {context:,}."
    )


def _right_cases(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.label and case.is_right]


def _share(cases: Sequence[Case], quality: str) -> float:
    return ratio(sum(getattr(case, quality) for case in cases), len(cases))


def _count_matches(cases: Sequence[Case], condition: Callable[[Case], SpanPrediction]) -> Counts:
    entities = [case for case in cases if case.label]
    given = sum(condition(case).entities for case in cases)
    return Counts(len(entities), given, sum(condition(case).is_a(case.label) for case in entities))
