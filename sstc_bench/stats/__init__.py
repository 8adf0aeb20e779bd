"""Tests, intervals and ranks, on plain arrays."""
