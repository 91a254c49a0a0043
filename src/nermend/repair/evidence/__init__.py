"""The sources of evidence, one to a file. ``base.py`` says what a source must do."""

from nermend.repair.evidence.auxiliary import AuxiliaryEvidence
from nermend.repair.evidence.base import Evidence
from nermend.repair.evidence.consistency import ConsistencyEvidence
from nermend.repair.evidence.coreference import CoreferenceEvidence
from nermend.repair.evidence.encoder import EncoderEvidence
from nermend.repair.evidence.error_patterns import ErrorPatternEvidence
from nermend.repair.evidence.events import EventEvidence
from nermend.repair.evidence.lexicon import LexiconEvidence
from nermend.repair.evidence.name_structure import NameStructureEvidence
from nermend.repair.evidence.nbest import NBestEvidence
from nermend.repair.evidence.relations import RelationEvidence
from nermend.repair.evidence.sequence_model import SequenceEvidence
from nermend.repair.evidence.span_model import SpanModelEvidence
from nermend.repair.evidence.type_map import TypeMapEvidence

SOURCES: list[type[Evidence]] = [
    ErrorPatternEvidence,
    NBestEvidence,
    TypeMapEvidence,
    SpanModelEvidence,
    LexiconEvidence,
    SequenceEvidence,
    EncoderEvidence,
    NameStructureEvidence,
    AuxiliaryEvidence,
    RelationEvidence,
    EventEvidence,
    CoreferenceEvidence,
    ConsistencyEvidence,
]
