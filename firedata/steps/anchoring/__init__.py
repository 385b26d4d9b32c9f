"""Anchor boxes: fitting them, scoring them, and putting them into a model file."""
