rule simulate:
    output:
        "{root}/" + layout.OUTPUTS["simulate"],
        "{root}/" + layout.TEST_PATHS,
    log:
        "{root}/" + layout.LOG,
    group:
        group_of
    conda:
        CONDA
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        script("simulate")
