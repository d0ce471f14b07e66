"""One module for each row of the audit. Each also measures raw frames, as its control."""
