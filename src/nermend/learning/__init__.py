"""Feature tables, MaxEnt models and their storage."""
