"""The beam search of spaCy's recogniser, with scores that can be compared."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.pipeline import EntityRecognizer
from spacy.pipeline._parser_internals._beam_utils import BeamBatch
from spacy.tokens import Doc

from nermend.learning.arrays import Mask

Parse = tuple[float, list[tuple[int, int, str]]]
"""A probability, and names by their words."""


def beam_parses(ner: EntityRecognizer, docs: Sequence[Doc], width: int) -> list[list[Parse]]:
    """As ``beam_parse``, but each step's scores become log-probabilities over its moves.

    Pipelines are trained to choose one move at a time, so their raw scores mean nothing when
    added up: the best path by raw score is usually not the pipeline's own, and far worse.
    """
    moves = ner.moves
    names = np.array([moves.get_class_name(index) for index in range(moves.n_moves)])
    inside = {f"L-{label}": np.isin(names, (f"I-{label}", f"L-{label}")) for label in ner.labels}
    outside = np.isin(names, ["O", *(f"{p}-{label}" for p in "BU" for label in ner.labels)])

    def choices(state: Any) -> Mask:
        if not state.entity_is_open():
            return outside
        return next((each for last, each in inside.items() if moves.is_valid(state, last)), outside)

    beams = BeamBatch(moves, moves.init_batch(docs), None, width, density=0.0)
    model = ner.model.predict(docs)
    while states := beams.get_unfinished_states():
        scores = model.predict(states)
        allowed = np.where([choices(state) for state in states], scores, -np.inf)
        beams.advance((scores - np.logaddexp.reduce(allowed, axis=1)[:, None]).astype(np.float32))
    model.clear_memory()
    return [moves.get_beam_parses(beam) for beam in beams]
