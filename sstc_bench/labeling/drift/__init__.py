"""Texts that are unlike the labelled ones, and files that are unlike the one that a model was trained on."""
