rule observe:
    input:
        job_inputs,
    output:
        "{root}/" + layout.OUTPUTS["observe"],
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
        script("observe")
