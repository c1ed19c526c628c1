"""Recurrent networks as ONNX graphs."""
