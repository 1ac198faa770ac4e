"""The `driftlab` command."""
