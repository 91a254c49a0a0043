"""Agarwal et al.'s study: can people tell a name's type from its context, or its word, alone?"""

from nermend.study.judging import JudgedItem, StudyResult, VoteOutcome, judge_answers, score_study
from nermend.study.making import Plan, Study, design_study, make_study

__all__ = [
    "JudgedItem",
    "Plan",
    "Study",
    "StudyResult",
    "VoteOutcome",
    "design_study",
    "judge_answers",
    "make_study",
    "score_study",
]
