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
        gpu=gpus,
        slurm_partition=partition,
    shell:
        script("fit")
