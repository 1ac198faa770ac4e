include: "workflow/rules/common.smk"


rule all:
    default_target: True
    input:
        lambda wildcards: study.targets,


include: "workflow/rules/simulate.smk"
include: "workflow/rules/observe.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/summarise.smk"
include: "workflow/rules/report.smk"
