rule fit:
    input:
        job_inputs,
    output:
        "{root}/" + layout.OUTPUTS["fit"],
    log:
        "{root}/" + layout.LOG,
    params:
        spec=spec_file,
    shell:
        script("fit")
