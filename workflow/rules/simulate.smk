rule simulate:
    output:
        in_study(layout.OUTPUTS["simulate"]),
        in_study(layout.TEST_PATHS),
    log:
        in_study(layout.LOG),
    group:
        group_of
    conda:
        CONDA
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        script("simulate")
