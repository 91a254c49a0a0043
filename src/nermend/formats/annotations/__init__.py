"""Readers of relation, event and coreference annotation: ACE APF, brat and JSON."""

from nermend.formats.annotations.drafts import Omission
from nermend.formats.annotations.reading import read_annotations

__all__ = ["Omission", "read_annotations"]
