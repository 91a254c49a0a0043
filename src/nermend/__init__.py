"""Find what a named-entity tagger gets wrong, and repair its output without retraining it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nermend.api.diagnosing import analyze, score
    from nermend.api.lists import to_documents, to_tags
    from nermend.api.repairing import fit_repairer, repair_tags
    from nermend.api.trainer import compute_metrics

__version__ = "0.4.0"
__all__ = [
    "analyze",
    "compute_metrics",
    "fit_repairer",
    "repair_tags",
    "score",
    "to_documents",
    "to_tags",
]

if not TYPE_CHECKING:  # or type checkers would accept any name

    def __getattr__(name: str) -> object:
        """Import on first use, so that the command line starts quickly."""
        for home in ("lists", "diagnosing", "trainer", "repairing") if name in __all__ else ():
            if found := getattr(import_module(f"nermend.api.{home}"), name, None):
                return found
        raise AttributeError(f"module 'nermend' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
