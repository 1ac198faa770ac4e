rule summarise:
    input:
        lambda wildcards: [study.manifest, *study.fits],
    output:
        "{root}/summary.parquet",
        report("{root}/summary.csv", category="Results"),
        "{root}/replicates.parquet",
        "{root}/curves.parquet",
    log:
        "{root}/logs/summarise.log",
    localrule: True
    conda:
        CONDA
    shell:
        script("summarise", "{input[0]:q}")
