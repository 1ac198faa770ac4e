rule write_report:
    input:
        manifest=lambda wildcards: study.manifest,
        summary="{root}/summary.parquet",
    output:
        report(in_study(layout.REPORT), category="Results"),
    log:
        "{root}/logs/report.log",
    localrule: True
    conda:
        CONDA
    shell:
        script("report", "{input.manifest:q}")
