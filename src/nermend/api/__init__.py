"""Ways in from other people's code: plain lists, the Hugging Face Trainer and spaCy."""
