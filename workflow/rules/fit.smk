rule fit:
    input:
        job_inputs,
    output:
        in_study(layout.OUTPUTS["fit"]),
    log:
        in_study(layout.LOG),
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
