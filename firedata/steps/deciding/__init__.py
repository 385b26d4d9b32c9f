"""Apply what a person decided in a review."""
