"""Find what a named-entity tagger gets wrong, and repair its output without retraining it."""

__version__ = "0.2.0"
