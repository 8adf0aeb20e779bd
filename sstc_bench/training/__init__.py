"""The training loop of neural methods, and their base classes. Importing this package does not import torch.

Start with `NeuralMethod`, whose subclass writes `loss`, or `PseudoLabelMethod`, whose subclass writes `weigh`.
"""

from sstc_bench.models.output import Output, States, Tensor
from sstc_bench.training.bases.adapting import Adapting
from sstc_bench.training.bases.learner import Learner, LearnerMethod
from sstc_bench.training.bases.on_words import WordMethod, vocabulary
from sstc_bench.training.bases.one_view import OneViewMethod
from sstc_bench.training.bases.rounds import RoundsMethod
from sstc_bench.training.bases.taught import Statement, Taught, with_warning
from sstc_bench.training.bases.two_augmenters import TwoAugmenters
from sstc_bench.training.losses import (
    annealed_loss,
    bald,
    binary_cross_entropy,
    consistency_loss,
    cross_entropy,
    entropy,
    kl_divergence,
    one_hot,
    sharpen,
    tsa_threshold,
)
from sstc_bench.training.neural import NeuralBase, NeuralMethod
from sstc_bench.training.pseudo_labels import PseudoLabelMethod
from sstc_bench.training.step import Step
from sstc_bench.training.thresholds import AverageMargins, Curriculum
