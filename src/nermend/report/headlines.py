"""A report's findings: the analysis's, with those of repair and of a comparison."""

from collections.abc import Iterator
from dataclasses import replace

from nermend.analysis.findings import Finding, findings_of
from nermend.analysis.phrases import size_of
from nermend.analysis.spots import REPAIR, Spots
from nermend.comparison import Comparison, Outcome
from nermend.core.display import counted, percent, points
from nermend.report.facets import rival_facets
from nermend.report.mending import Mending

_MOST_RIVALS, _MOST_BESIDE_RIVALS = 2, 2


def headlines(
    spots: Spots, mending: Mending, comparison: Comparison | None, inputs: str
) -> tuple[Finding, ...]:
    """A comparison comes first, since it is what was asked. Repair is placed by its gain.

    ``inputs`` is how ``repair fit`` would be given what the report was.
    """
    errors = findings_of(spots)[: _MOST_BESIDE_RIVALS if comparison else None]
    own = [*errors, *_repair(spots, mending, inputs)]
    own.sort(key=lambda finding: -finding.stake)
    if comparison is None:
        return tuple(own)
    first, *_ = comparison.scores
    named = (replace(f, headline=f"{first}: {f.headline}") for f in own)
    return *_rivals(spots, comparison), *named


def _repair(spots: Spots, mending: Mending, inputs: str) -> Iterator[Finding]:
    if not mending.fit.helps:
        return
    gain, where = mending.fit.gain, {REPAIR: "changed"}
    better, worse = (spots.count({REPAIR: key}) for key in ("better", "worse"))
    yield Finding(
        "repair",
        f"Repair gains {size_of(gain.f1)} points, with no retraining.",
        gain.f1,
        f"On documents that it had not learnt from, it mended {counted(better, 'error')} and made "
        f"{worse:,}. F1 went from {percent(gain.before.f1)} to {percent(gain.after.f1)} (95% "
        f"interval {points(gain.low)} to {points(gain.high)}). {mending.note}".strip(),
        "Fit a repairer on the tagger’s output, then apply it to new text.",
        where,
        spots.count(where),
        f"nermend repair fit GOLD {inputs} -o repairer",
    )


def _rivals(spots: Spots, comparison: Comparison) -> Iterator[Finding]:
    """The first tagger against the best of the others."""
    first, *others = comparison.scores
    facets = rival_facets(others)
    for each in sorted(comparison.against_baseline, key=lambda each: -each.f1)[:_MOST_RIVALS]:
        fixed, broke, dropped, added = (each.outcomes[outcome] for outcome in Outcome)
        detail = (
            f"{each.second} finds {counted(fixed, 'name')} that {first} has wrong, and loses "
            f"{broke:,} that it has right. It drops {counted(dropped, 'spurious name')}, and adds "
            f"{added:,}."
        )
        # The largest slices only repeat the overall difference, and the smallest are noisy.
        for part in sorted(each.telling_slices, key=lambda s: -(s.f1**2) * s.first.gold)[:1]:
            ahead = each.second if part.f1 > 0 else first
            detail += f" On “{part.title}”, {ahead} leads by {size_of(part.f1)} points."
        if not each.significant:
            step = "Choose between them on other grounds, or test on more documents."
        elif each.f1 > 0:
            step = f"Prefer {each.second}, once you have looked at the names that it loses."
        else:
            step = f"Keep {first}."
        where = {facets[each.second]: "changed"}
        yield Finding("comparison", each.verdict, each.f1, detail, step, where, spots.count(where))
