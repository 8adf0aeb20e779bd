"""Classifiers of a featurizer's vectors, each with probabilities. Importing this package does not import torch."""

from sstc_bench.classifiers.calibration import best_scale, contrast, log_loss, mean_confidence, scale_for
from sstc_bench.classifiers.estimators import CLASSIFIERS, Classifier, Estimator, make_classifier
