"""Paints scenery that never existed behind what is kept."""
