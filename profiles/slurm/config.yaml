executor: slurm
jobs: 100 # in the queue at once
cores: 1 # of one cluster job, so the members of a group run in turn
retries: 2 # each with twice the memory and three times the run time
latency-wait: 60
group-components: [small_simulate=16, small_observe=16, small_fit=16]
default-resources:
  tmpdir: system_tmpdir
  # slurm_account: my_project
  # slurm_partition: short
