"""Running a plan through Snakemake, and looking after its results."""
