"""What the jobs of a study do. Each stage has `run(root, spec)`."""
