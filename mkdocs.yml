site_name: sstc-bench
use_directory_urls: false
hooks: [tools/manual.py]
theme: {name: readthedocs, highlightjs: false, titles_only: true, prev_next_buttons_location: none}
extra_css: [docs/manual.css]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_options: {warn_missing_types: false}  # the keywords of **options have no annotation
            show_if_no_docstring: true
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            heading_level: 3
            filters: ["!^_"]
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
nav:
  - Start: README.md
  - Results:
      - docs/papers.md
      - docs/pgpl-claims.md
      - docs/leaderboard.md
      - docs/reference-results.md
  - For researchers:
      - docs/researchers.md
      - docs/own-method.md
      - docs/protocol.md
      - docs/statistics.md
      - docs/studies.md
      - docs/papers-files.md
      - docs/language-models.md
      - docs/running.md
  - For analysts:
      - docs/analysts.md
      - docs/own-data.md
      - docs/several-labels.md
      - docs/languages.md
  - For contributors:
      - docs/architecture.md
      - docs/performance.md
  - Reference:
      - reference/commands.md
      - docs/api.md
      - docs/glossary.md
      - docs/datasets.md
      - docs/augmenters.md
      - docs/results.md
      - CHANGELOG.md
