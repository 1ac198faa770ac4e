"""From the fits of a study to its tables."""
