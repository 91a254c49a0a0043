"""The types that every layer shares."""

from nermend.core.documents import Candidate, Document, Sentence, Span, sentences_of
from nermend.core.errors import InputError
from nermend.core.progress import Progress, silent

__all__ = [
    "Candidate",
    "Document",
    "InputError",
    "Progress",
    "Sentence",
    "Span",
    "sentences_of",
    "silent",
]
