"""From the candidates that were chosen to changes, each able to give its reasons."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat

import numpy as np

from nermend.core import Span
from nermend.core.overlaps import chains
from nermend.core.probabilities import probabilities
from nermend.repair.changes import RECALL, TYPES, Change
from nermend.repair.context import OTHER, TAGGER, Context
from nermend.repair.evidence.base import Edit
from nermend.repair.stages import Cascade, Verdict

_DOUBTED = 0.8
"""An entity that its tagger holds less probable than this is in doubt."""
_MOST_FACTS = 3
_LEAST_SHARE = 0.1
"""In log-odds: a source that moved a change by less did not decide it."""
_FOR_RECALL = "its words are likely enough to be in some entity that the recall target needs them"
_NO_FACT = "no single fact speaks for it, only many weak cues and this tagger's usual errors"


def find_changes(cascade: Cascade, verdict: Verdict, first: int) -> list[Change]:
    """The edits, and a change of stage ``TYPES`` for each entity of another type.

    ``first`` numbers the first sentence.
    """
    table, context = verdict.table, verdict.table.context
    output, text = context.output, context.text
    rows = np.flatnonzero(verdict.chosen != table.own)
    # Spans over the table's positions, with their rows and their places among the tagger's spans.
    places = np.where(table.own[rows], output.entities.starts.searchsorted(table.starts[rows]), -1)
    columns = table.starts[rows], table.ends[rows], rows, places
    items = [
        (Span(a, b, ""), row, at)
        for a, b, row, at in zip(*(x.tolist() for x in columns), strict=True)
    ]
    if items:
        starts, ends, _ = output.entities
        items += [
            (Span(starts[at], ends[at], ""), -1, at)
            for at in np.flatnonzero(context.numbers == OTHER)
        ]
    changes = []
    for members in chains(items, lambda item: item[0]):
        old, new = (
            [row for _, row, at in members if row >= 0 and (at >= 0) == side]
            for side in (True, False)
        )
        if not (old or new):
            continue
        number, start = text.locate(members[0][0].start)
        shift = members[0][0].start - start
        removed = tuple(output.spans[at] for _, _, at in members if at >= 0)
        added = tuple(
            Span(
                int(span.start - shift),
                int(span.end - shift),
                context.labels[table.labels[row]],
                _score(table.beliefs[row]),
            )
            for span, row, at in members
            if at < 0
        )
        confidence = table.beliefs[new].min() if new else 1 - table.beliefs[old].max()
        stage = _stage(verdict, old, new, cascade.bar)
        explain = partial(_explain, cascade, verdict, old, new, stage)
        changes.append(
            Change(
                first + number,
                text.sentences[number],
                removed,
                added,
                float(confidence),
                stage,
                explain,
            )
        )
    if not cascade.uncovers:
        changes = [each for each in changes if _is_doubted(each, context)]
    return [*changes, *_renames(verdict, first)]


def select(
    changes: Sequence[Change], permits: Callable[[Change], bool]
) -> tuple[list[Change], int]:
    """The changes to make, in order, and how many were held back."""
    edits = [each for each in changes if each.stage != TYPES]
    made = list(filter(permits, edits))
    taken = {(each.index, span) for each in made for span in each.removed}
    renames = [x for x in changes if x.stage == TYPES and (x.index, x.removed[0]) not in taken]
    made += filter(permits, renames)
    held_back = len(edits) + len(renames) - len(made)
    return sorted(
        (x for x in made if x.removed != x.added), key=lambda x: (x.index, x.start)
    ), held_back


def _is_doubted(change: Change, context: Context) -> bool:
    """Whether the tagger's own scores doubt each wanted entity that the change uncovers."""
    wanted = (span for span in change.uncovered if context.number(span.label) != OTHER)
    chances = probabilities(change.sentence)
    return all(chances.get(span, 1.0) < _DOUBTED for span in wanted)


def _score(belief: float) -> float:
    return round(float(belief), 4)


def _renames(verdict: Verdict, first: int) -> Iterator[Change]:
    table, context = verdict.table, verdict.table.context
    output = context.output
    if not (
        output.rules or any(old != new for old, new in context.resources.types[TAGGER].items())
    ):
        return
    beliefs = iter(table.beliefs[table.own].tolist())
    for number, sentence in enumerate(context.text.sentences):
        for span, is_nested in (
            *((x, False) for x in sentence.spans),
            *((x, True) for x in sentence.nested),
        ):
            label = context.number(span.label)
            belief = next(beliefs) if label >= 0 and not is_nested else None
            unseen = None if label == OTHER else output.mapped(span.label)
            new = context.labels[label] if label >= 0 else unseen
            if new != span.label:
                added = (Span(span.start, span.end, new, belief and _score(belief)),) if new else ()
                explain = partial(_explain_type, context, span.label, new)
                yield Change(
                    first + number,
                    sentence,
                    (span,),
                    added,
                    1.0 if belief is None else belief,
                    TYPES,
                    explain,
                )


def _explain_type(context: Context, old: str, new: str | None) -> tuple[str, ...]:
    if old in context.output.rules and context.output.mapped(old) == (new or ""):
        return (f"the repairer's map makes {old} {new or 'no name'}",)
    if new:
        return (f"in the labelled text, the tagger's {old} best matches {new}",)
    return (f"in the labelled text, the tagger's {old} is seldom a name of any type",)


def _stage(verdict: Verdict, old: list[int], new: list[int], bar: float) -> str:
    """The first that called for the change."""
    if verdict.forced[new].any():
        return RECALL
    for stage, beliefs in verdict.beliefs.items():  # noqa: B007
        rival = max(beliefs[old], default=bar)
        if min(beliefs[new]) > rival if new else rival < bar:
            break
    return stage


def _explain(
    cascade: Cascade, verdict: Verdict, old: list[int], new: list[int], stage: str
) -> tuple[str, ...]:
    """From the sources that moved the score its way: its own stage's first, then the weightiest.

    A model's opinion is told last.
    """
    if stage == RECALL:
        return (_FOR_RECALL,)
    mentions = verdict.table.mentions
    edit = Edit(
        verdict.table,
        verdict.chosen,
        [mentions[row] for row in old],
        [mentions[row] for row in new],
    )
    shares = verdict.shares[:, new].sum(axis=1) - verdict.shares[:, old].sum(axis=1)
    ranked = sorted(
        zip(shares.tolist(), cascade.sources, strict=True),
        key=lambda x: (x[1].stage != stage, -x[0]),
    )
    facts = [
        zip(source.explain(edit), repeat(source.is_model))
        for share, source in ranked
        if share >= _LEAST_SHARE
    ]
    # Each source's plainest fact comes before any source's second.
    firsts = (fact for each in facts for fact in islice(each, 1))
    found: dict[str, bool] = {}
    for fact, is_opinion in chain(firsts, *facts):
        if len(found := found | {fact: is_opinion}) == _MOST_FACTS:
            break
    return tuple(sorted(found, key=found.__getitem__)) or (_NO_FACT,)
