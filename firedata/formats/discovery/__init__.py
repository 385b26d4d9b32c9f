"""Find a source's images, labels, classes and splits, whatever its format, and pair them up."""
