"""The one neural training loop. Importing this package does not import torch."""

from sstc_bench.training.losses import cross_entropy, entropy, kl_divergence, one_hot, sharpen
from sstc_bench.training.method import NeuralBase, NeuralMethod
from sstc_bench.training.pseudo import PseudoLabelMethod
from sstc_bench.training.step import Output, Step

__all__ = [
    "NeuralBase",
    "NeuralMethod",
    "Output",
    "PseudoLabelMethod",
    "Step",
    "cross_entropy",
    "entropy",
    "kl_divergence",
    "one_hot",
    "sharpen",
]
