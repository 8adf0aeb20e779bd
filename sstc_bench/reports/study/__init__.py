"""A study's tables, sentences and figure, from its filled cells."""
