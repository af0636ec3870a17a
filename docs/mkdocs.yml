# `./dev docs` copies the pages, and the files that they link to, into docs_dir.
site_name: rangeholder
docs_dir: ../build/docs/pages
site_dir: ../build/docs/site
use_directory_urls: false
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../src/python]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            show_source: false
            show_root_heading: true
            separate_signature: true
            heading_level: 2
nav:
  - README.md
  - Start here: [docs/installing.md, docs/tutorial.md, docs/choosing.md, docs/from_other_libraries.md]
  - Guides:
      [docs/guides/pca.md, docs/guides/pod.md, docs/guides/compression.md, docs/guides/growing_qr.md,
       docs/guides/training.md]
  - Topics:
      [docs/tolerances.md, docs/python.md, docs/command.md, docs/files.md, docs/operators.md,
       docs/streaming.md, docs/training.md, docs/mpi.md, docs/trilinos.md, docs/gpu.md]
  - Reference: [docs/reference.md, docs/api.md]
  - Background: [docs/algorithms.md, docs/performance.md, docs/development.md, CHANGELOG.md]
