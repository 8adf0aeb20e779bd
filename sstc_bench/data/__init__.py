"""Data sets: cards, downloads, users' files and the split protocol."""
