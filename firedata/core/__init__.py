"""The immutable values that every other layer passes around."""
