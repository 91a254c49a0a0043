"""Evidence about names that a tagger does not use: their structure, and their other mentions."""
