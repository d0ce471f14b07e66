"""Grayscale and defocus that cannot be undone."""
