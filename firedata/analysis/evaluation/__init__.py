"""Score a detector's predictions against a split."""
