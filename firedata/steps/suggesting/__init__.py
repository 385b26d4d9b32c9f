"""Label what nobody has checked with a model."""
