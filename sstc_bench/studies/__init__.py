"""Studies: TOML files that describe a table and the runs behind it. See docs/studies.md."""
