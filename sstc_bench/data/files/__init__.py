"""Read and write users' tables, within stated limits."""
