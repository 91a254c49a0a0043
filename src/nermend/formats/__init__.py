"""Readers and writers."""

from nermend.formats.converting import convert
from nermend.formats.documents import read
from nermend.formats.schemes import Scheme
from nermend.formats.source import Reading

__all__ = ["Reading", "Scheme", "convert", "read"]
