# `snakemake --cores 2` runs config/config.yaml, and `--configfile` chooses another study.
# The rules come from the installed driftlab. Your own may follow them.
from driftlab.cli.studies import workflow_folder


include: workflow_folder() / "Snakefile"


rule study:
    default_target: True
    input:
        rules.all.input,
