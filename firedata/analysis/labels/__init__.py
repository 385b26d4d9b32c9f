"""Judge labels by what a detector sees in the pictures."""
