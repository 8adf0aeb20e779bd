"""The baseline."""

from sstc_bench.training import NeuralBase


class Supervised(NeuralBase):
    """The baseline: the same inputs, network and steps as the neural methods, trained on the labelled texts alone."""

    name = "supervised"
    version = 2
    several_labels = True

    profile_defaults = {
        "quick": {"learning_rate": 0.000106, "head_rate": 0.000271, "labeled_noise": 0.878},
        "laptop": {"learning_rate": 6.14e-05, "head_rate": 0.00266, "labeled_noise": 0.161},
        "strong": {"learning_rate": 7.5e-05, "head_rate": 0.00607, "labeled_noise": 0.867},
    }
