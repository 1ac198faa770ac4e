rule simulate:
    output:
        "{root}/" + layout.OUTPUTS["simulate"],
        "{root}/" + layout.TEST_PATHS,
    log:
        "{root}/" + layout.LOG,
    params:
        spec=spec_file,
    shell:
        script("simulate")
