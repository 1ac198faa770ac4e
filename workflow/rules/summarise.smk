rule summarise:
    input:
        lambda wildcards: [study.manifest, *study.fits],
    output:
        "{root}/summary.parquet",
        "{root}/summary.csv",
        "{root}/replicates.parquet",
        "{root}/curves.parquet",
    log:
        "{root}/logs/summarise.log",
    localrule: True
    params:
        spec=lambda wildcards, input: input[0],
    shell:
        script("summarise")
