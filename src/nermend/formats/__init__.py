"""Readers and writers."""

from nermend.formats.schemes import Scheme
from nermend.formats.tagging import read

__all__ = ["Scheme", "read"]
