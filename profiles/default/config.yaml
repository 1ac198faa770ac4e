# Keys in the file names decide what is stale, so Snakemake's own records must not.
rerun-triggers: [mtime]
# Outputs are renamed into place, so a file that exists is complete.
ignore-incomplete: true
keep-incomplete: true
# The workflow holds a lock that dies with its process; Snakemake's would outlive a crash.
nolock: true
keep-going: true
show-failed-logs: true
scheduler: greedy
