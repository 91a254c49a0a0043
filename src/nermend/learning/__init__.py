"""Features, linear models over them, N-best decoding, and stored models."""
