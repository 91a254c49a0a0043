"""Repair for people who have no labelled text.

Its weights are over properties that name no word and no type: what the other mentions say, a
name's standing among the candidates, and shapes. ``benchmarks/fit_builtin.py`` writes them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from nermend.core import Document, Progress, sentences_of
from nermend.core.text import labels_of, longest_list
from nermend.languages import Language
from nermend.learning.features import Vocabulary
from nermend.repair.cascade import NEVER, Ranker
from nermend.repair.knowledge import NO_KNOWLEDGE
from nermend.repair.repairer import Cascade, Mended, Repairer

LIST_SIZE = 30
STAGES = "structure", "coreference"


class Weights(msgspec.Struct):
    caution: float
    """The least confidence at which a change is made."""
    properties: dict[str, list[str]]
    weights: dict[str, list[float]]

    def cascade(self, list_size: int) -> Cascade:
        rankers = (
            Ranker(s, Vocabulary(self.properties[s]), np.array(self.weights[s]), NEVER, None)
            for s in STAGES
        )
        return Cascade(NO_KNOWLEDGE, tuple(rankers), 0.0, list_size, self.caution)


@dataclass(frozen=True, slots=True)
class _BuiltIn(Repairer):
    def mend(
        self,
        predicted: Sequence[Document],
        min_confidence: float,
        keep: Sequence[str],
        per_document: bool,
        progress: Progress,
    ) -> Mended:
        listed = (span for s in sentences_of(predicted) for c in s.candidates for span in c.spans)
        types = tuple(sorted(labels_of(predicted) | {span.label for span in listed}))
        fitted = replace(self, types=types, cascade=_cascade(longest_list(predicted) > 1))
        return Repairer.mend(fitted, predicted, min_confidence, keep, per_document, progress)


def built_in() -> Repairer:
    """A cautious repairer for any tagger, types and language."""
    return _BuiltIn(Language.OTHER, (), None, False, {}, _cascade(False))


@cache
def _cascade(has_lists: bool) -> Cascade:
    text = files(__package__).joinpath("builtin.json").read_bytes()
    weights = msgspec.json.decode(text, type=dict[str, Weights])
    return weights["lists"].cascade(LIST_SIZE) if has_lists else weights["plain"].cascade(0)
