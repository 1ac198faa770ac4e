"""Errors, files, caches and the look of reports: nothing about diffusions."""
