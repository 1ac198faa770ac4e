"""Schmisser's (2011) splines."""
