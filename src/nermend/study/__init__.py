"""Agarwal et al.'s study: can people tell a name's type from its context, or its word, alone?"""

from nermend.study.judging import judge, score_study
from nermend.study.making import Plan, Study, design, make_study
from nermend.study.result import Findings, Judged, Outcome

__all__ = [
    "Findings",
    "Judged",
    "Outcome",
    "Plan",
    "Study",
    "design",
    "judge",
    "make_study",
    "score_study",
]
