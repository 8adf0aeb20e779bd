"""Augmenters: texts in, other texts out. Importing this package does not import torch."""

from sstc_bench.augment.augmenters import (
    NOISE,
    Augmenter,
    BackTranslation,
    Given,
    Paraphrases,
    Synonyms,
    TfidfReplacement,
    get_augmenter,
)
