"""Taggers of our own, and adapters for other people's."""

from nermend.taggers.base import Tagger
from nermend.taggers.function import FunctionTagger
from nermend.taggers.text import TextTagger

__all__ = ["FunctionTagger", "Tagger", "TextTagger"]
