"""A quick detector: a small head on the cached features of a pretrained backbone.

This package alone imports PyTorch, which the `models` extra installs.
"""
