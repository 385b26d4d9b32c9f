"""Scenes, leaks, the audit and scores: they read a dataset and change nothing."""
