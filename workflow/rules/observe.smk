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
    params:
        spec=spec_file,
    shell:
        script("observe")
