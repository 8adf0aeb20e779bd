"""Encoders, the feature store and augmenters. Importing this package does not import torch."""

from sstc_bench.text.features import check_encoder, embed, token_states

__all__ = ["check_encoder", "embed", "token_states"]
