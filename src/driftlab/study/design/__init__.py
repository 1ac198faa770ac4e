"""From a config to its cells, and from the cells to a plan of jobs."""
