"""Studies: a TOML file describes a table, and this package runs and prints it. See docs/studies.md."""
