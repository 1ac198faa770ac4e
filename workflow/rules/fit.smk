rule fit:
    input:
        job_inputs,
    output:
        "{root}/" + layout.OUTPUTS["fit"],
    log:
        "{root}/" + layout.LOG,
    group:
        group_of
    conda:
        CONDA
    resources:
        mem_mb=memory,
        runtime=minutes,
        gpu=lambda wildcards: costs.gpus(spec_of(wildcards)) or None,
    params:
        spec=spec_file,
    shell:
        script("fit")
