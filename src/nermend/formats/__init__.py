"""Readers and writers."""

from nermend.formats.converting import convert
from nermend.formats.documents import read
from nermend.formats.source import Reading
from nermend.formats.tags import Scheme

__all__ = ["Reading", "Scheme", "convert", "read"]
