"""Test samples that may not be random: those that the user declared so, and those whose file may have lost rows."""

from collections.abc import Callable, Sequence

import numpy as np

from sstc_bench.labeling.drift.two_samples import LEVEL, sample_p_value
from sstc_bench.labeling.estimates.sampling import declared_rows, with_declared
from sstc_bench.labeling.rows import Pile

MOST_SAMPLED, MOST_OTHERS = 300, 2000
UNCOUNTED_LEVEL = 0.005
"""The significance level for an audit whose rows were not counted.

It was drawn at random, so rejecting it takes stronger evidence.
"""
Vectors = Callable[[Sequence[str]], np.ndarray]


def _p_value(pile: Pile, sample: np.ndarray, among: np.ndarray, vectors: Vectors) -> float:
    """Compare a sample with further texts drawn in the same way, which favours a text that has many copies."""
    random = np.random.default_rng(0)
    chosen = pile.without_copies(random.permutation(sample))[:MOST_SAMPLED]
    others = random.permutation(np.flatnonzero(among & pile.has_text & ~pile.with_copies(sample)))
    if len(chosen) < 2 or not len(others):
        return 1.0
    texts = [pile.texts[row] for row in (*chosen, *pile.without_copies(others)[:MOST_OTHERS])]
    return sample_p_value(texts, vectors(texts), len(chosen))


def check_samples(pile: Pile, random_labels: bool, vectors: Vectors) -> None:
    """Take the declared labels as a random sample, and discard any sample that is unlike the rows it was drawn from.

    The result is written to the pile's history.
    """
    history = pile.history
    for name, frame in list(history.frames.items()):
        members = (history.frame == name) & pile.has_text
        sample = np.flatnonzero(members & (history.rank <= frame.drawn))
        if not frame.is_counted and _p_value(pile, sample, members, vectors) < UNCOUNTED_LEVEL:
            history.give_up(name)
            history.problem = "The random rows differ from the others, as they do after rows are removed."
    if random_labels and len(declared := declared_rows(pile)):
        trusting = with_declared(pile, declared)
        if _p_value(pile, declared, trusting.frame == trusting.frame[declared[0]], vectors) >= LEVEL:
            pile.history, trusting.problem = trusting, ""
        else:
            history.problem = (
                "The labelled texts differ from the others more than a random sample usually would, so "
                "--random-labels was not applied."
            )
