"""Judge whether a dataset is fit to train on, and remove its copies."""
