# What the jobs need under `--sdm conda`. Snakemake itself stays in the environment that runs it.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - annotated-types>=0.6
  - filelock>=4.7
  - jinja2>=3.1
  - lazy-loader>=0.4
  - llvmlite>=0.44
  - matplotlib-base>=3.8
  - numba>=0.61
  - numpy>=2.0
  - pandas>=2.2
  - platformdirs>=4
  - pyarrow>=16
  - pydantic>=2.7
  - pydantic-core>=2.18
  - pytorch-cpu>=2.4
  - pytorch-lightning>=2.4
  - pyyaml>=6
  - scipy>=1.13
  - sympy>=1.13
