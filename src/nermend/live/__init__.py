"""Live taggers: opening any by name, running it on files, and training our own."""

from nermend.live.files import Tagged, Trained, tag_file, tagged_pair, train_file
from nermend.live.opening import load_tagger

__all__ = ["Tagged", "Trained", "load_tagger", "tag_file", "tagged_pair", "train_file"]
