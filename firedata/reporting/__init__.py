"""A dataset's datasheet, as one HTML file."""
