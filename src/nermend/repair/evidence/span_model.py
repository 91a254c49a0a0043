"""The span model's scores, each free to count for more or less in some situations."""

from collections.abc import Iterator
from math import exp

import numpy as np
from scipy.special import expit, log_expit

from nermend.learning.features import FeatureKind, Features
from nermend.repair.context import CandidateTable
from nermend.repair.evidence.base import CEILING, Edit, Evidence, format_chances


class SpanModelEvidence(Evidence):
    name, is_model = "span model", True

    def describe(self, rows: CandidateTable, table: CandidateTable, features: Features) -> None:
        odds = rows.odds.clip(-CEILING, CEILING)
        whole, views = log_expit(odds), np.maximum(rows.chances.T, -CEILING) / 2
        opinions = {
            "name-odds": odds / 2,
            "whole": whole / 2,
            "chance": 2 * np.exp(whole + rows.chances[:, 0]),
            **dict(zip(("sentence", "form", "context"), views, strict=False)),
        }
        names = "{name}|{name} {known}|{name} {extent}*0.5|{name} type {label}*0.5"
        features.add(names, opinions, kind=FeatureKind.LEARNT)

    def explain(self, edit: Edit) -> Iterator[str]:
        table, mentions = edit.table, (*edit.added, *edit.removed)
        chances = (expit(table.odds[x.row]) * exp(table.chances[x.row, 0]) for x in mentions)
        yield format_chances("judged by spelling and neighbouring words alone", mentions, chances)
