"""Everything that a report shows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nermend.analysis import Analysis
from nermend.explain import Explanation
from nermend.repair import Fit
from nermend.scoring import Pair


@dataclass(frozen=True, slots=True)
class Report:
    page: Path
    sources: dict[str, str]
    """The name of each input file, under "gold", "prediction" and "training"."""
    pair: Pair
    analysis: Analysis
    fit: Fit
    remaining: Analysis
    """The analysis of the cross-validated repair."""
    explanation: Explanation | None
    """None without a live tagger."""

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.analysis.to_dict(),
            "ill_formed": self.pair.ill_formed,
            "repair": self.fit.to_dict(),
            "explain": self.explanation and self.explanation.to_dict(),
            "page": str(self.page),
        }
