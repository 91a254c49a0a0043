"""Gold labels that are probably wrong, and correcting them."""

from nermend.audit.correcting import Corrected, correct
from nermend.audit.job import Audit, audit, audit_files
from nermend.audit.suspects import Suspect, suspects_of

__all__ = ["Audit", "Corrected", "Suspect", "audit", "audit_files", "correct", "suspects_of"]
