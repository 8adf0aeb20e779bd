"""Co-training, and each of its classifiers alone."""

from sstc_methods.cotrain.algorithm import CoTraining
from sstc_methods.cotrain.single import SINGLES

__all__ = ["CoTraining"]
globals().update(SINGLES)  # where discovery looks
