"""Agarwal et al.'s vector systems: one CRF over encoders of the word, its context or both."""
