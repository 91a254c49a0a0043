"""A name tagger in the style of Nymble (Bikel, Miller, Schwartz and Weischedel 1997)."""

from nermend.taggers.hmm.tagger import Hmm, load_hmm, save_hmm, train_hmm

__all__ = ["Hmm", "load_hmm", "save_hmm", "train_hmm"]
