"""Mending a tagger's output: propose rival taggings, and choose among them."""

from nermend.repair.changes import Change
from nermend.repair.files import repair_file
from nermend.repair.fitting import Fit, fit
from nermend.repair.repairer import Repaired, Repairer
from nermend.repair.storage import load, save

__all__ = ["Change", "Fit", "Repaired", "Repairer", "fit", "load", "repair_file", "save"]
