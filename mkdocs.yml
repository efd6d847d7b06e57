site_name: fewfit
site_description: Small, readable models from measured data
site_dir: build/site
use_directory_urls: false

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

nav:
  - index.md
  - Using fewfit:
      - discover.md
      - predictions.md
      - choosing.md
      - tables.md
      - command-line.md
      - migrating.md
  - Methods:
      - equations.md
      - gmdh.md
      - gmdh-methods.md
      - pwa.md
      - rules.md
      - bayes.md
      - selection.md
      - clustering.md
      - dynamics.md
      - linear.md
      - control.md
      - ode.md
      - forecasting.md
      - time.md
      - sensitivity.md
  - Deploying:
      - export.md
      - model-files.md
      - large-data.md
      - cpp.md
      - building.md
  - Reference:
      - api.md
      - speed.md
      - benchmarks.md
      - architecture.md

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
