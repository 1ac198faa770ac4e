"""From formulas to paths and noisy observations."""
