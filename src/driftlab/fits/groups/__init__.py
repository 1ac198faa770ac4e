"""A fit for each condition or each track, in one table."""
