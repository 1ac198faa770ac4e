"""What a fit says about one series: its hidden path, its jumps and outliers, and its future."""
