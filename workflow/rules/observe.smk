rule observe:
    input:
        job_inputs,
    output:
        in_study(layout.OUTPUTS["observe"]),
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
        script("observe")
