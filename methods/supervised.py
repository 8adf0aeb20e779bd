"""The baseline."""

from sstc_bench.training import NeuralBase


class Supervised(NeuralBase):
    """The same inputs, network and budget, trained on the labelled texts alone."""

    name = "supervised"
    version = 2

    profile_defaults = {"quick": {"learning_rate": 1e-5, "head_rate": 1e-4}}
