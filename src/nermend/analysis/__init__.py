"""What a tagger gets wrong, and what each kind of error costs."""

from nermend.analysis.analyzer import FileAnalysis, analyze, analyze_files
from nermend.analysis.error_table import ErrorClass, Example
from nermend.analysis.result import Analysis

__all__ = ["Analysis", "ErrorClass", "Example", "FileAnalysis", "analyze", "analyze_files"]
