"""Measures what a model and config leak and keep, against an observer who knows both."""
