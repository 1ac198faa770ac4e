"""The state-space likelihood."""
