"""The sources of evidence, one to a file. ``base.py`` says what a source must do."""

from nermend.repair.evidence.auxiliary import Auxiliary
from nermend.repair.evidence.base import Evidence
from nermend.repair.evidence.consistency import Consistency
from nermend.repair.evidence.coreference import Coreference
from nermend.repair.evidence.encoder import Encoder
from nermend.repair.evidence.events import Events
from nermend.repair.evidence.habits import Habits
from nermend.repair.evidence.lexicon import Record
from nermend.repair.evidence.name_rules import NameRules
from nermend.repair.evidence.nbest import Scores
from nermend.repair.evidence.relations import Relations
from nermend.repair.evidence.sequence import SequenceModel
from nermend.repair.evidence.span_model import Structure
from nermend.repair.evidence.types import Types

SOURCES: list[type[Evidence]] = [
    Habits,
    Scores,
    Types,
    Structure,
    Record,
    SequenceModel,
    Encoder,
    NameRules,
    Auxiliary,
    Relations,
    Events,
    Coreference,
    Consistency,
]
