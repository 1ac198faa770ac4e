"""A fit as a file. docs/saved-fits.md states the format."""
