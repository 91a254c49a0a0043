"""What the probes show, in plain sentences."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum

from nermend.core.display import counted
from nermend.explain.cases import Case, Cause
from nermend.explain.tallies import Interval, Swaps, Tally
from nermend.scoring.counts import ratio
from nermend.scoring.familiarity import SEEN, UNSEEN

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


def diagnose(cases: Sequence[Case], swaps: Swaps) -> Diagnosis:
    """Judged on the names that the tagger gets right. The swaps count as much as the probes."""
    follows = (ratio(n, swaps.other_type) for n in (swaps.followed_word, swaps.followed_context))
    return _diagnosis(_right(cases), bool(swaps.other_type), *follows)


def is_settled(cases: Sequence[Case]) -> bool:
    """Whether the diagnosis is the same at both ends of the swaps' intervals."""
    right, swaps = _right(cases), Tally.of(cases).swaps
    bounds = swaps.intervals()
    ends = zip(bounds["followed_word"], bounds["followed_context"][::-1], strict=True)
    return len({_diagnosis(right, bool(swaps.other_type), *end) for end in ends}) == 1


def _diagnosis(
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


def findings_of(
    cases: Sequence[Case],
    unit: str,
    overall: Tally,
    by_type: Mapping[str, Tally],
    by_familiarity: Mapping[str, Tally],
    swap_bounds: Mapping[str, Interval],
) -> list[str]:
    noun = "name" if unit == "name" else "name token"
    right = len(_right(cases))
    return [
        _headline(cases, overall.swaps),
        *[f"That rests on only {counted(right, noun)}."] * (0 < right < _FEWEST),
        *_sufficing(_right(cases), noun),
        *_swapping(overall.swaps, swap_bounds),
        *_unseen(by_familiarity, noun),
        *_types(by_type),
        *_errors(overall),
    ]


def _headline(cases: Sequence[Case], swaps: Swaps) -> str:
    diagnosis, right = diagnose(cases, swaps), _right(cases)
    forgets = swaps.unseen and swaps.unseen_right / swaps.unseen <= 1 - _NEARLY_ALL
    if diagnosis is Diagnosis.WORD_ONLY and forgets:
        return "This tagger only looks names up. It does not read their context."
    if diagnosis is Diagnosis.CONTEXT_ONLY:
        before, after = _share(right, "before_suffices"), _share(right, "after_suffices")
        if max(before, after) >= _NEARLY_ALL and min(before, after) <= _NEARLY_NONE:
            side = "previous" if before > after else "next"
            return f"This tagger reads only the context, and of that only the {side} word."
    return _HEADLINES[diagnosis]


def _sufficing(right: Sequence[Case], noun: str) -> Iterator[str]:
    if not right:
        return
    word, context = _share(right, "word_suffices"), _share(right, "context_suffices")
    before, after = _share(right, "before_suffices"), _share(right, "after_suffices")
    near = f" ({before:.0%} from just the previous word, {after:.0%} from just the next)"
    yield (
        f"Of the {counted(len(right), noun)} that it gets right, it gets {word:.0%} from the "
        f"word alone, and {context:.0%} from the context alone{near if before or after else ''}."
    )


def _swapping(swaps: Swaps, bounds: Mapping[str, Interval]) -> Iterator[str]:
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


def _unseen(groups: Mapping[str, Tally], noun: str) -> Iterator[str]:
    if SEEN in groups and UNSEEN in groups and groups[SEEN].names and groups[UNSEEN].names:
        seen, unseen = groups[SEEN].scores, groups[UNSEEN].scores
        yield (
            f"It finds {seen['full'].recall:.0%} of the {noun}s seen in training, and "
            f"{unseen['full'].recall:.0%} of the unseen ones. From the context alone it finds "
            f"{unseen['context_only'].recall:.0%} of the unseen ones."
        )


def _types(groups: Mapping[str, Tally]) -> Iterator[str]:
    shares = {k: t.scores["context_only"].recall for k, t in groups.items() if t.names >= _FEWEST}
    if shares and max(shares.values()) - min(shares.values()) >= _CLEAR_LEAD / 2:
        least, *_, most = sorted(shares, key=shares.__getitem__)
        yield (
            f"The context says most about {most} ({shares[most]:.0%} from it alone), and least "
            f"about {least} ({shares[least]:.0%})."
        )


def _errors(overall: Tally) -> Iterator[str]:
    if not overall.errors:
        return
    word, context = overall.causes[Cause.WORD], overall.causes[Cause.CONTEXT]
    yield (
        f"Of its {counted(overall.errors, 'error')}, the word overrode a context that was right "
        f"in {word:,}, and the context overrode a word that was right in {context:,}."
    )


def _right(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.label and case.is_right]


def _share(cases: Sequence[Case], quality: str) -> float:
    return ratio(sum(getattr(case, quality) for case in cases), len(cases))
