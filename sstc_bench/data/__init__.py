"""Cards, corpora and the split protocol."""
