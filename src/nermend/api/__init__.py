"""Ways in from other people's code: strings, plain lists, the Hugging Face Trainer and spaCy."""
