"""How each kind of vector system is built and trained."""

from dataclasses import dataclass
from enum import StrEnum

from nermend.formats.schemes import Scheme
from nermend.taggers.epochs import Schedule
from nermend.taggers.system import Kind, Preset


class Sight(StrEnum):
    """What the scores of a word's tags may depend on."""

    WORD = "word"
    BEFORE = "before"
    AFTER = "after"
    AROUND = "around"
    SENTENCE = "sentence"
    GATED = "gated"


@dataclass(frozen=True, slots=True)
class Design:
    """Stored with the model, so that new defaults leave it as it is."""

    sight: Sight
    scheme: Scheme
    has_moves: bool
    """Whether pairs of neighbouring tags are scored, which is what makes it a CRF."""
    learnt: int
    """The width of what each training word learns. It is added to the word's vector, if any."""
    spelling: int
    """The width of the vector for a word's shape, beginning and ending."""
    filters: int
    """How many patterns of three characters it looks for in a word."""
    any_case: bool
    hidden: int
    """The width of each LSTM."""
    input_dropout: float
    output_dropout: float
    forgetting: float
    """A word seen n times is unknown in training with the chance f / (f + n)."""


_SIGHTS = {
    Kind.CONTEXT_FW: Sight.BEFORE,
    Kind.CONTEXT_BW: Sight.AFTER,
    Kind.CONTEXT_BI: Sight.AROUND,
    Kind.BILSTM_CRF: Sight.SENTENCE,
    Kind.GATED: Sight.GATED,
}
_LEARNT = 100


def design_of(kind: Kind, preset: Preset, width: int) -> tuple[Design, Schedule]:
    """``width`` is that of the pretrained vectors, or 0."""
    sight, has_moves = _SIGHTS.get(kind, Sight.WORD), kind is not Kind.LOGREG
    learnt = (width if kind is Kind.CRF_TUNED else 0) if width else _LEARNT
    if preset is Preset.PAPER:
        dropout = 0.5 if has_moves else 0.0
        design = Design(sight, Scheme.IO, has_moves, learnt, 0, 0, False, 100, dropout, 0.0, 0.0)
        return design, Schedule(epochs=10, rate=0.01, batch=320, decay=1e-4, is_sgd=True)
    # The next word's scores see this word, and richer tags would carry far more of that back.
    is_blind = sight in (Sight.BEFORE, Sight.AFTER, Sight.AROUND)
    scheme = Scheme.BIOES if has_moves and not is_blind else Scheme.IO
    if sight is Sight.WORD:
        design = Design(sight, scheme, has_moves, learnt, 50, 0, True, 0, 0.1, 0.0, 0.5)
        return design, Schedule(epochs=6, rate=1e-2, batch=512, decay=0.01, fewest_steps=600)
    design = Design(sight, scheme, has_moves, learnt, 50, 64, True, 128, 0.35, 0.3, 0.5)
    return design, Schedule(epochs=9, rate=6e-3, batch=512, decay=0.05, fewest_steps=600)
