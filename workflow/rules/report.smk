rule write_report:
    input:
        lambda wildcards: study.manifest,
        "{root}/summary.parquet",
    output:
        report("{root}/" + layout.REPORT, category="Results"),
    log:
        "{root}/logs/report.log",
    localrule: True
    conda:
        CONDA
    shell:
        script("report", "{input[0]:q}")
