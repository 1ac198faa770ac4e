rule observe:
    input:
        job_inputs,
    output:
        "{root}/" + layout.OUTPUTS["observe"],
    log:
        "{root}/" + layout.LOG,
    params:
        spec=spec_file,
    shell:
        script("observe")
