"""Gold labels that are probably wrong."""

from nermend.audit.job import Audit, audit, audit_files
from nermend.audit.suspects import Suspect, suspects_of

__all__ = ["Audit", "Suspect", "audit", "audit_files", "suspects_of"]
