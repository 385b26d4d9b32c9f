"""Add smoke plumes to a train set."""
