"""A study is a TOML file that describes a table. This package reads, plans and runs it; see docs/studies.md."""
