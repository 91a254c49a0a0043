"""A report's findings: the analysis's, with those of a map, of repair and of a comparison."""

from collections.abc import Iterator
from dataclasses import replace

from nermend.analysis.findings import Finding, findings_of
from nermend.analysis.leads import FEWEST, MISMATCH
from nermend.analysis.marking import UNSHARED
from nermend.analysis.phrases import size_of
from nermend.analysis.spots import REPAIR, Spots
from nermend.comparison import Comparison, Outcome
from nermend.core.display import counted, percent, points
from nermend.report.commands import Commands
from nermend.report.facets import rival_facets
from nermend.report.mending import Mending
from nermend.report.remapping import Remapping
from nermend.scoring.type_maps import advise_map
from nermend.scoring.type_notes import list_types

_MOST_RIVALS, _MOST_BESIDE_RIVALS = 2, 2


def headlines(
    spots: Spots,
    mending: Mending,
    remapping: Remapping,
    comparison: Comparison | None,
    commands: Commands,
) -> tuple[Finding, ...]:
    """A comparison comes first, since it is what was asked. Repair is placed by its gain."""
    errors = list(_remap(spots, remapping, commands))
    if spots.overall.correct or not errors:  # with no type in common, every name is wrong
        errors += findings_of(spots, errors)
    own = [
        *errors[: _MOST_BESIDE_RIVALS if comparison else None],
        *_repair(spots, mending, commands),
    ]
    own.sort(key=lambda finding: -finding.stake)
    if comparison is None:
        return tuple(own)
    first, *_ = comparison.scores
    named = (replace(f, headline=f"{first}: {f.headline}") for f in own)
    return *_rivals(spots, comparison), *named


def _remap(spots: Spots, remapping: Remapping, commands: Commands) -> Iterator[Finding]:
    before, after, where = spots.overall, remapping.after, {"pattern": UNSHARED}
    gain, examples = after.f1 - before.f1, spots.count(where)
    option = advise_map(commands.reading.get("map"), remapping.rules)
    if not option or gain <= 0 or examples < FEWEST:
        return
    own = set(spots.values("tagged"))
    rules = {old: new for old, new in remapping.rules.items() if old in own}
    detail = []
    if renamed := [f"{old} with {new}" for old, new in rules.items() if new]:
        detail.append(f"By where they overlap the gold, the map pairs {list_types(renamed)}.")
    if ignored := [old for old, new in rules.items() if not new]:
        detail.append(f"The map ignores {list_types(ignored)}, for which the gold has no match.")
    detail.append(
        f"F1 goes from {percent(before.f1)} to {percent(after.f1)}, and the gold stays as it is."
    )
    command = commands.report_with(remapping.rules)
    yield Finding(
        MISMATCH,
        f"Mapping the types that the gold lacks gains {size_of(gain)} points.",
        gain,
        " ".join(detail),
        "If you want only the gold’s types, report again with "
        + ("this map." if command else f"{option} and the same inputs."),
        where,
        examples,
        command,
    )


def _repair(spots: Spots, mending: Mending, commands: Commands) -> Iterator[Finding]:
    if not mending.fit.helps:
        return
    gain, where = mending.fit.gain, {REPAIR: "changed"}
    better, worse = (spots.count({REPAIR: key}) for key in ("better", "worse"))
    command = commands.fit_repairer(sample=mending.is_sample)
    step = "Fit a repairer on the tagger’s output, then apply it to new text"
    if commands.tagger is not None and commands.can_probe:
        step = "Fit a repairer that asks the tagger again, then tag new text with it"
    if not command:
        step += (
            ". No command is given, since some input cannot be passed on, as when it is piped in"
        )
    elif mending.is_sample:
        step += ". Without --sample, it learns from the whole text and measures the gain again"
    renamed = mending.fit.renames * (
        " It learns how the types relate, and renaming them alone gives "
        f"{percent(mending.fit.renamed.f1)}."
    )
    yield Finding(
        "repair",
        f"Repair gains {size_of(gain.f1)} points{' on a sample' * mending.is_sample}, with no "
        "retraining.",
        gain.f1,
        f"On text that it had not learnt from, it mended {counted(better, 'error')} and made "
        f"{worse:,}. F1 went from {percent(gain.before.f1)} to {percent(gain.after.f1)} (95% "
        f"interval {points(gain.low)} to {points(gain.high)}).{renamed} {mending.note}".strip(),
        f"{step}.",
        where,
        spots.count(where),
        command,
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
            step = "Choose between them on other grounds, or test on more text."
        elif each.f1 > 0:
            step = f"Prefer {each.second}, once you have looked at the names that it loses."
        else:
            step = f"Keep {first}."
        where = {facets[each.second]: "changed"}
        yield Finding("comparison", each.verdict, each.f1, detail, step, where, spots.count(where))
