"""The teacher, the scene net and ADGAN, in torch."""
