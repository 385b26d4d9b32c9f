"""Inspect a dataset in FiftyOne, and bring the reviewer's rejects back."""
