"""Estimates from a random sample of labelled rows: accuracy, the classes' shares, and which predictions to accept."""
