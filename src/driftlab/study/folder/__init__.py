"""A study's folder: where its files lie, which are its own, and whether they are whole."""
