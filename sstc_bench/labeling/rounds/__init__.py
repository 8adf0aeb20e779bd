"""Labelling in rounds: the columns that `label` adds to a table, and reading them back after a person has edited it."""
