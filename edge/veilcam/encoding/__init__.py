"""Sanitized frames as JPEG, PNG and H.264. Nothing here accepts any other pixels."""
