"""Finds, checks and runs the ONNX models."""
