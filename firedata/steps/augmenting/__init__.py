"""Generators whose labels stay true: flip, Mosaic, Cutout, resize and tile."""
