"""The two papers' systems and experiments, beside veilcam's own."""
