"""The baseline."""

from sstc_bench.training import NeuralBase


class Supervised(NeuralBase):
    """The same network, budget and noise on the labelled texts alone."""

    name = "supervised"
