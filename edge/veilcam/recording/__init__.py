"""Signed video segments on the device, and fetching and checking them."""
