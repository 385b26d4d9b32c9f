"""A store of dataset versions, as plain files in a folder."""
