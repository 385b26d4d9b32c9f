"""Where work runs: parallel maps, progress, scratch space and all-or-nothing outputs."""
