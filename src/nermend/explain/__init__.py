"""Did the tagger read the entity, or the sentence around it?"""

from nermend.explain.cases import Case, Cause, Verdict
from nermend.explain.probes import explain
from nermend.explain.result import Explanation
from nermend.explain.shortcuts import Giveaway, giveaways, honorific_share, seen_share, sports_share
from nermend.explain.token_measures import crossed, mean_gauges, token_confusion
from nermend.scoring.oracle import oracle

__all__ = [
    "Case",
    "Cause",
    "Explanation",
    "Giveaway",
    "Verdict",
    "crossed",
    "explain",
    "giveaways",
    "honorific_share",
    "mean_gauges",
    "oracle",
    "seen_share",
    "sports_share",
    "token_confusion",
]
