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
_UNLEARNT = -1e4
"""The score of a move that the recogniser was never trained on. Only a rule can force one."""


def beam_parses(ner: EntityRecognizer, docs: Sequence[Doc], width: int) -> list[list[Parse]]:
    """As ``beam_parse``, but each step's scores become log-probabilities over its moves.

    Pipelines are trained to choose one move at a time, so their raw scores mean nothing when
    added up: the best path by raw score is usually not the pipeline's own, and far worse.
    """
    for label in sorted({entity.label_ for doc in docs for entity in doc.ents} - {*ner.labels}):
        ner.add_label(label)  # an earlier component's, without which no move would be valid
    moves = ner.moves
    names = [moves.get_class_name(index) for index in range(moves.n_moves)]
    inside = {f"L-{label}": np.isin(names, (f"I-{label}", f"L-{label}")) for label in ner.labels}
    outside = np.isin(names, ["O", *(f"{p}-{label}" for p in "BU" for label in ner.labels)])
    presets = {id(doc): doc.to_array("ENT_IOB").tolist() for doc in docs}

    def choices(state: Any) -> Mask:
        at = state.B(0)
        if any(presets[id(state.doc)][at : at + 2]):  # an earlier component narrowed the choice
            return np.array([moves.is_valid(state, name) for name in names], dtype=bool)
        if not state.entity_is_open():
            return outside
        return next((each for last, each in inside.items() if moves.is_valid(state, last)), outside)

    beams = BeamBatch(moves, moves.init_batch(docs), None, width, density=0.0)
    model, unlearnt = ner.model.predict(docs), list(ner.model.attrs["unseen_classes"])
    while states := beams.get_unfinished_states():
        scores = model.predict(states)
        scores[:, unlearnt] = _UNLEARNT
        allowed = np.where([choices(state) for state in states], scores, -np.inf)
        beams.advance((scores - np.logaddexp.reduce(allowed, axis=1)[:, None]).astype(np.float32))
    model.clear_memory()
    return [[parse for parse in moves.get_beam_parses(beam) if parse[0]] for beam in beams]
