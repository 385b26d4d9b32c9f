"""Choose the unlabelled images that are most worth labelling."""
