"""Observations, from arrays or files, and what is plain from them without a model."""
