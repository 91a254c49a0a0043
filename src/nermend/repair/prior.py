"""The built-in weights: the repairer for no labelled text, and where every fit starts from.

They are over features that name no word and no type. ``benchmarks/fit_builtin.py`` writes them.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from math import log

import msgspec
import numpy as np

from nermend.extraction.lexicon import NO_LEXICON
from nermend.extraction.tokens import WordLists
from nermend.learning.arrays import Floats, Keys
from nermend.learning.features import Weights
from nermend.learning.keys import hash_texts
from nermend.repair.context import TAGGER, Resources
from nermend.repair.evidence.consistency import Consistency
from nermend.repair.evidence.coreference import Coreference
from nermend.repair.evidence.habits import Habits
from nermend.repair.evidence.nbest import Scores
from nermend.repair.stages import Cascade, Stage
from nermend.scoring import Counts
from nermend.scoring.type_maps import Rules

HEADS = "partial", "structure", "coreference"
"""Each has two columns, as in ``Cascade.weights``."""
NO_LABELS, _USUAL = np.array([1.0, 0, 0, 0]), np.array([1.0, 1, 0, 0])
LIST_SIZE = 30
_BAR, _MARGIN = 0.5, 0.05
_USUAL_F1, _USUAL_ENTITIES = 0.75, 200


def setting_of(counts: Counts) -> Floats:
    """The prior is linear in these: 1, that there are labels, how good the tagger is on them, and
    how many there are."""
    f1 = (2 * counts.correct + 10 * _USUAL_F1) / (counts.gold + counts.predicted + 10)
    quality = log(f1 / (1 - f1)) - log(_USUAL_F1 / (1 - _USUAL_F1))
    size = log((counts.gold + 1) / _USUAL_ENTITIES) / 2
    return np.array([1.0, 1.0, np.clip(quality, -2.5, 2.5), np.clip(size, -1.5, 1.5)])


def prior_weights(setting: Floats) -> Weights:
    """Labels say little of the tagger in unfamiliar text, so that gets the usual setting."""
    settings = setting, _USUAL if setting[1] else setting
    parts = ((keys, at, values @ settings[at % 2]) for at, (keys, values) in enumerate(_tables()))
    return Weights.of(parts, 2 * len(HEADS))


def unlabelled_cascade(
    labels: tuple[str, ...] = (), types: Mapping[str, Rules] = {TAGGER: {}}
) -> Cascade:
    """With nothing learnt, except perhaps how the types relate, all text is unfamiliar."""
    lists = WordLists({}, np.zeros(0, np.uint64))
    prior = prior_weights(NO_LABELS)
    weights = Weights.of([(prior.keys, 0, prior.values[:, 1::2].repeat(2, axis=1))], 2 * len(HEADS))
    resources, sources = (
        Resources(labels, types, lists, NO_LEXICON, None, None),
        (Habits(), Scores(), Coreference(), Consistency()),
    )
    return Cascade(
        resources,
        sources,
        tuple(map(Stage, HEADS[1:])),
        weights,
        LIST_SIZE,
        _BAR,
        _MARGIN,
        uncovers=False,
    )


@cache
def _tables() -> list[tuple[Keys, Floats]]:
    text = files(__package__).joinpath("builtin.json").read_bytes()
    tables = msgspec.json.decode(text, type=list[dict[str, list[float]]])
    return [
        (hash_texts(each), np.reshape(list(each.values()), (-1, len(NO_LABELS)))) for each in tables
    ]
