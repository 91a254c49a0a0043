"""What a tagger gets wrong, and what each kind of error costs."""

from nermend.analysis.classes import Example, Kind
from nermend.analysis.summary import Analysis, analyze

__all__ = ["Analysis", "Example", "Kind", "analyze"]
