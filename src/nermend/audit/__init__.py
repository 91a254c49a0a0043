"""Gold labels that are probably wrong, and correcting them."""

from nermend.audit.correcting import Corrected, correct
from nermend.audit.suspects import Audit, Suspect, audit, audit_files, find_suspects

__all__ = ["Audit", "Corrected", "Suspect", "audit", "audit_files", "correct", "find_suspects"]
