"""Find what a named-entity tagger gets wrong, and repair its output without retraining it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nermend.api.jobs import compare, explain_tagger, find_label_errors, write_report
    from nermend.api.lists import to_documents, to_tags
    from nermend.api.models import fit_repairer, load_repairer, load_tagger, repair_tags
    from nermend.api.scoring import analyze, score
    from nermend.api.trainer import compute_metrics
    from nermend.taggers.entities import Entity

__version__ = "0.4.0"
__all__ = [
    "Entity",
    "analyze",
    "compare",
    "compute_metrics",
    "explain_tagger",
    "find_label_errors",
    "fit_repairer",
    "load_repairer",
    "load_tagger",
    "repair_tags",
    "score",
    "to_documents",
    "to_tags",
    "write_report",
]
_HOMES = {
    "api.jobs": ("compare", "explain_tagger", "find_label_errors", "write_report"),
    "api.lists": ("to_documents", "to_tags"),
    "api.models": ("fit_repairer", "load_repairer", "load_tagger", "repair_tags"),
    "api.scoring": ("analyze", "score"),
    "api.trainer": ("compute_metrics",),
    "taggers.entities": ("Entity",),
}

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> object:
        """Import on first use, so that the command line starts quickly."""
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"nermend.{home}"), name)
        raise AttributeError(f"module 'nermend' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
