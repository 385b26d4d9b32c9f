"""Whole jobs: read sources, and run recipes made of the same steps that the commands call."""
