"""Live taggers: opening any by name, running it on files, and training our own."""

from nermend.live.augmenting import augment_file
from nermend.live.explaining import explain_file
from nermend.live.files import Tagged, tag_file
from nermend.live.opening import load_tagger
from nermend.live.training import Trained, train_file
from nermend.live.trials import tagged_pair

__all__ = [
    "Tagged",
    "Trained",
    "augment_file",
    "explain_file",
    "load_tagger",
    "tag_file",
    "tagged_pair",
    "train_file",
]
