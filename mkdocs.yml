site_name: driftlab
site_description: Estimate the drift of a diffusion from discrete, noisy data
use_directory_urls: false  # so that the site can be read from disk, without a server

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from the network
  navigation_depth: 3
extra_css: [style.css]
exclude_docs: "*.py*"

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc:
      permalink: true
      # The anchors that GitHub makes, so that a link works both in the site and in the Markdown.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            extensions: [docs/examples.py]
            heading_level: 3
            inherited_members: true
            members_order: source
            filters: ["!^_"]
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Getting started: getting-started.md
  - Tutorials:
      - From a noisy series to a result: tutorials/series.md
      - Finding an equation: tutorials/equation.md
      - Testing a new estimator: tutorials/estimator.md
  - Fitting data:
      - data.md
      - uncertainty.md
      - paths.md
      - groups.md
      - formulas.md
      - equation.md
      - Checks and warnings: checks.md
  - Methods:
      - methods.md
      - likelihood.md
      - grid-filter.md
      - many-coordinates.md
      - networks.md
      - estimators.md
  - Simulation studies:
      - config.md
      - simulation.md
      - studies.md
      - results.md
      - report.md
      - clusters.md
  - Measured results:
      - benchmarks.md
      - calibration.md
      - robustness.md
      - schmisser.md
      - rates.md
  - Reference:
      - api.md
      - glossary.md
      - saved-fits.md
      - architecture.md
