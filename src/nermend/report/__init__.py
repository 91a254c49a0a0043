"""The page that shows what a tagger gets wrong, and what repair would gain."""

from nermend.report.job import write_report
from nermend.report.result import Report

__all__ = ["Report", "write_report"]
