"""Repairing a tagger's output: propose candidates, and choose among them."""

from nermend.extraction.extractors import Annotations
from nermend.repair.applying import RepairedFile, repair_file
from nermend.repair.changes import Change
from nermend.repair.fitting import fit, fit_system, fit_tagger
from nermend.repair.forecast import Fit
from nermend.repair.repairer import Repaired, Repairer, built_in, load, save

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
