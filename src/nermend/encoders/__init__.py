"""Pretrained transformers: loading them, cutting text into subword windows, and running them."""
