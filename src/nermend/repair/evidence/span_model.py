"""The span model's opinions, each free to count for more or less in some situations."""

from collections.abc import Iterator
from math import exp

import numpy as np
from scipy.special import expit, log_expit

from nermend.learning.features import FeatureKind, Features
from nermend.repair.context import CandidateTable
from nermend.repair.evidence.base import CEILING, Edit, Evidence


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
        table = edit.table
        opinions = (
            f"{expit(table.odds[each.row]) * exp(table.chances[each.row, 0]):.0%} for "
            f"[{each.text}]{each.label}"
            for each in (*edit.added, *edit.removed)
        )
        yield f"judged by spelling and neighbouring words alone: {', '.join(opinions)}"
