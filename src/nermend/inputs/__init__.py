"""Gold, predictions and training text: opened, aligned and checked once for every job."""
