"""The types that every layer shares."""

from nermend.core.errors import InputError
from nermend.core.progress import Progress, silent
from nermend.core.text import Candidate, Document, Sentence, Span, sentences_of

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
