"""The models and methods that the observer brings."""
