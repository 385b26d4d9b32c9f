"""Remove copies, near-identical frames, and what a reviewer rejected."""
