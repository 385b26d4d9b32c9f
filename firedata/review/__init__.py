"""Review a dataset in FiftyOne or a labelling tool, and record what the person decides."""
