"""Photos, labels, and what is drawn into them for training."""
