"""Key flames out of labelled boxes and fuse them onto fire-free backgrounds."""
