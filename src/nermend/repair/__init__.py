"""Mending a tagger's output: propose rival taggings, and choose among them."""

from nermend.extraction.extractors import Annotations
from nermend.repair.applying import RepairedFile, repair_file
from nermend.repair.builtin import built_in
from nermend.repair.changes import Change
from nermend.repair.fitting import Fit, fit
from nermend.repair.live import fit_tagger
from nermend.repair.repairer import Repaired, Repairer
from nermend.repair.storage import load, save
from nermend.repair.system import fit_system

__all__ = [
    "Annotations",
    "Change",
    "Fit",
    "Repaired",
    "RepairedFile",
    "Repairer",
    "built_in",
    "fit",
    "fit_system",
    "fit_tagger",
    "load",
    "repair_file",
    "save",
]
