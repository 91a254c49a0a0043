"""Live taggers: opening any by name, running it on files, and training our own."""

from nermend.live.evaluation import explain_file
from nermend.live.tagging import Tagged, load_tagger, tag_file
from nermend.live.training import Trained, augment_file, train_file

__all__ = [
    "Tagged",
    "Trained",
    "augment_file",
    "explain_file",
    "load_tagger",
    "tag_file",
    "train_file",
]
