"""Inference: a network's forward pass on one chip, and serving a language model."""
