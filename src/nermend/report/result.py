"""Everything that a report shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nermend.analysis import Analysis
from nermend.analysis.calibration import Calibration
from nermend.analysis.findings import Finding
from nermend.analysis.slices import Slice
from nermend.analysis.spots import Spots
from nermend.comparison import Comparison
from nermend.explain import Explanation
from nermend.languages import Language
from nermend.repair import Fit
from nermend.report.commands import Commands
from nermend.report.mending import Mending
from nermend.scoring import Counts, Pair

_SUSPECTS_IN_JSON = 10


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
    calibration: Calibration | None
    """None without N-best lists."""
    mending: Mending = field(repr=False)
    explanation: Explanation | None = field(repr=False)
    """None without a live tagger."""
    comparison: Comparison | None
    """None for one prediction. With several, all else here is about the first."""
    spots: Spots = field(repr=False)
    notes: tuple[str, ...]
    commands: Commands = field(repr=False)

    @property
    def fit(self) -> Fit:
        return self.mending.fit

    @property
    def encoder_command(self) -> str:
        """The fit that repair's advice calls for, if it calls for an encoder."""
        given = None if self.fit.needs_tagger else self.commands.options["encoder"]
        if not (encoder := self.fit.suggested_encoder or given):
            return ""
        return self.commands.with_encoder(encoder).fit_repairer(sample=self.mending.is_sample)

    @property
    def rivals(self) -> list[str]:
        """The names of the taggers after the first."""
        return list(self.comparison.scores)[1:] if self.comparison else []

    @property
    def taggers(self) -> list[str]:
        return [self.sources["prediction"], *self.rivals]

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
            "calibration": self.calibration and self.calibration.to_dict(),
            "repair": {**self.fit.to_dict(), "sampled": self.mending.is_sample},
            "explain": self.explanation and self.explanation.to_dict(),
            "comparison": self.comparison and self.comparison.to_dict(),
            "suspects": [
                suspect.to_dict() for suspect in self.mending.suspects[:_SUSPECTS_IN_JSON]
            ],
            "page": str(self.page),
        }
