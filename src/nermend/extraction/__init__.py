"""What a tagger does not use: name structure, nominals, relations, events and coreference."""
