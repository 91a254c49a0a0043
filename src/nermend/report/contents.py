"""What a report holds, and the findings that it opens with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nermend.analysis import Analysis
from nermend.analysis.error_table import REPAIR, ErrorTable
from nermend.analysis.facets import UNSHARED, name_tagger_facets
from nermend.analysis.findings import (
    FEWEST_ERRORS,
    MISMATCH,
    Finding,
    choose_findings,
    format_impact,
)
from nermend.analysis.slices import Slice
from nermend.comparison import Comparison, Outcome
from nermend.core.display import counted, percent, points
from nermend.explain import Explanation
from nermend.inputs.checks import advise_map, list_types
from nermend.languages import Language
from nermend.live.repair_trial import MapTrial, RepairTrial
from nermend.repair import Fit
from nermend.report.commands import Commands
from nermend.scoring import Counts, Pair

_SUSPECTS_IN_JSON = 10
_MOST_COMPARED, _MOST_BESIDE_COMPARISON = 2, 2


@dataclass(frozen=True, slots=True)
class Report:
    page: Path
    sources: dict[str, str]
    """The name of each input file, under "gold", "prediction" and "training"."""
    language: Language
    pair: Pair = field(repr=False)
    findings: tuple[Finding, ...]
    analysis: Analysis
    slices: Mapping[Slice, Counts]
    trial: RepairTrial = field(repr=False)
    explanation: Explanation | None = field(repr=False)
    """None without a live tagger."""
    comparison: Comparison | None
    """None for one prediction. With several, all else here is about the first."""
    table: ErrorTable = field(repr=False)
    notes: tuple[str, ...]
    commands: Commands = field(repr=False)

    @property
    def fit(self) -> Fit:
        return self.trial.fit

    @property
    def encoder_command(self) -> str:
        """The fit that repair's advice calls for, if it calls for an encoder."""
        given = None if self.fit.needs_tagger else self.commands.options["encoder"]
        if not (encoder := self.fit.suggested_encoder or given):
            return ""
        return self.commands.with_encoder(encoder).fit_repairer(sample=self.trial.is_sample)

    @property
    def other_taggers(self) -> list[str]:
        """The names of the taggers after the first."""
        return list(self.comparison.scores)[1:] if self.comparison else []

    @property
    def taggers(self) -> list[str]:
        return [self.sources["prediction"], *self.other_taggers]

    def to_dict(self) -> dict[str, Any]:
        slices: dict[str, dict[str, Any]] = {}
        for (axis, key), counts in self.slices.items():
            slices.setdefault(axis.value, {})[key] = counts.to_dict()
        return {
            **self.analysis.to_dict(),
            "ill_formed": self.pair.ill_formed,
            **self.pair.answers.to_dict(),
            "findings": [finding.to_dict() for finding in self.findings],
            "slices": slices,
            "repair": {**self.fit.to_dict(), "sampled": self.trial.is_sample},
            "explain": self.explanation and self.explanation.to_dict(),
            "comparison": self.comparison and self.comparison.to_dict(),
            "suspects": [suspect.to_dict() for suspect in self.trial.suspects[:_SUSPECTS_IN_JSON]],
            "page": str(self.page),
        }


def collect_findings(
    table: ErrorTable,
    trial: RepairTrial,
    map_trial: MapTrial,
    comparison: Comparison | None,
    commands: Commands,
) -> tuple[Finding, ...]:
    """A comparison comes first, since it is what was asked. Repair is placed by its gain."""
    errors = list(_describe_map(table, map_trial, commands))
    if table.overall.correct or not errors:  # with no type in common, every entity is wrong
        errors += choose_findings(table, errors)
    own = [
        *errors[: _MOST_BESIDE_COMPARISON if comparison else None],
        *_describe_repair(table, trial, commands),
    ]
    own.sort(key=lambda finding: -finding.stake)
    if comparison is None:
        return tuple(own)
    first, *_ = comparison.scores
    named = (replace(f, headline=f"{first}: {f.headline}") for f in own)
    return *_describe_comparison(table, comparison), *named


def _describe_map(table: ErrorTable, map_trial: MapTrial, commands: Commands) -> Iterator[Finding]:
    before, after, where = table.overall, map_trial.after, {"pattern": UNSHARED}
    gain, examples = after.f1 - before.f1, table.count(where)
    option = advise_map(commands.reading.get("map"), map_trial.rules)
    if not option or gain <= 0 or examples < FEWEST_ERRORS:
        return
    own = set(table.values("tagged"))
    rules = {old: new for old, new in map_trial.rules.items() if old in own}
    detail = []
    if renamed := [f"{old} with {new}" for old, new in rules.items() if new]:
        detail.append(f"By where they overlap the gold, the map pairs {list_types(renamed)}.")
    if ignored := [old for old, new in rules.items() if not new]:
        detail.append(f"The map ignores {list_types(ignored)}, for which the gold has no match.")
    detail.append(
        f"F1 goes from {percent(before.f1)} to {percent(after.f1)}, and the gold stays as it is."
    )
    command = commands.report_with(map_trial.rules)
    yield Finding(
        MISMATCH,
        f"Mapping the types that the gold lacks gains {format_impact(gain)} points.",
        gain,
        " ".join(detail),
        "If you want only the gold’s types, report again with "
        + ("this map." if command else f"{option} and the same inputs."),
        where,
        examples,
        command,
    )


def _describe_repair(
    table: ErrorTable, trial: RepairTrial, commands: Commands
) -> Iterator[Finding]:
    if not trial.fit.helps:
        return
    gain, where = trial.fit.gain, {REPAIR: "changed"}
    better, worse = (table.count({REPAIR: key}) for key in ("better", "worse"))
    command = commands.fit_repairer(sample=trial.is_sample)
    step = "Fit a repairer on the tagger’s output, then apply it to new text"
    if commands.tagger is not None and commands.can_probe:
        step = "Fit a repairer that asks the tagger again, then tag new text with it"
    if not command:
        step += (
            ". No command is given, since some input cannot be passed on, as when it is piped in"
        )
    elif trial.is_sample:
        step += ". Without --sample, it learns from the whole text and measures the gain again"
    renamed = trial.fit.renames * (
        " It learns how the types relate, and renaming them alone gives "
        f"{percent(trial.fit.renamed.f1)}."
    )
    yield Finding(
        "repair",
        f"Repair gains {format_impact(gain.f1)} points{' on a sample' * trial.is_sample}, with "
        "no retraining.",
        gain.f1,
        f"On text that it had not learnt from, it mended {counted(better, 'error')} and made "
        f"{worse:,}. F1 went from {percent(gain.before.f1)} to {percent(gain.after.f1)} (95% "
        f"interval {points(gain.low)} to {points(gain.high)}).{renamed} {trial.note}".strip(),
        f"{step}.",
        where,
        table.count(where),
        command,
    )


def _describe_comparison(table: ErrorTable, comparison: Comparison) -> Iterator[Finding]:
    """The first tagger against the best of the others."""
    first, *others = comparison.scores
    facets = name_tagger_facets(others)
    for each in sorted(comparison.against_baseline, key=lambda each: -each.f1)[:_MOST_COMPARED]:
        fixed, broke, dropped, added = (each.outcomes[outcome] for outcome in Outcome)
        detail = (
            f"{each.second} finds {counted(fixed, 'name')} that {first} has wrong, and loses "
            f"{broke:,} that it has right. It drops {counted(dropped, 'spurious name')}, and adds "
            f"{added:,}."
        )
        # The largest slices only repeat the overall difference, and the smallest are noisy.
        for part in sorted(each.significant_slices, key=lambda s: -(s.f1**2) * s.first.gold)[:1]:
            ahead = each.second if part.f1 > 0 else first
            detail += f" On “{part.title}”, {ahead} leads by {format_impact(part.f1)} points."
        if not each.significant:
            step = "Choose between them on other grounds, or test on more text."
        elif each.f1 > 0:
            step = f"Prefer {each.second}, once you have looked at the names that it loses."
        else:
            step = f"Keep {first}."
        where = {facets[each.second]: "changed"}
        yield Finding("comparison", each.verdict, each.f1, detail, step, where, table.count(where))
