rule summarise:
    input:
        manifest=lambda wildcards: study.manifest,
        fits=lambda wildcards: study.fits,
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
        script("summarise", "{input.manifest:q}")
