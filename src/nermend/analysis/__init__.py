"""What a tagger gets wrong, and what each kind of error costs."""

from nermend.analysis.analyzer import analyze
from nermend.analysis.classes import Example, Kind
from nermend.analysis.files import Analyzed, analyze_files
from nermend.analysis.summary import Analysis

__all__ = ["Analysis", "Analyzed", "Example", "Kind", "analyze", "analyze_files"]
