"""From texts, some of them labelled, to a model that knows how far to trust itself."""

import copy
import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sstc_bench.data.corpus import NO_LABEL, Corpus
from sstc_bench.errors import NeedsLabelsError
from sstc_bench.labeling.acceptance import Reliability
from sstc_bench.labeling.estimate import leave_out, rescaled
from sstc_bench.labeling.model import Model
from sstc_bench.labeling.novelty import NoveltyDetector, Survey
from sstc_bench.labeling.review import suspects
from sstc_bench.method import Labeled, Method, Task, Unlabeled
from sstc_bench.models import usage
from sstc_bench.models.cuts import find_cuts
from sstc_bench.plugins.calling import controlled
from sstc_bench.runs.experiment import idle_warnings

SAMPLED = 1000
logger = logging.getLogger(__name__)


@dataclass
class Trained:
    model: Model
    suspect: np.ndarray
    """For each row."""
    notes: dict[str, Any] = field(default_factory=dict)
    why_no_estimate: str = ""
    survey: Survey | None = None
    """Of every row, if training needed it."""


def train(method: Method, corpus: Corpus, chosen: np.ndarray, folds: int, seed: int, threads: int) -> Trained:
    """Fit the method and estimate its accuracy. `chosen` rows were picked as hard, so the estimate leaves them out."""
    texts, labels = corpus.train.texts, corpus.train.labels
    has_text = np.array([bool(text.strip()) for text in texts])
    rows = np.flatnonzero((labels != NO_LABEL) & has_text)
    labeled = Labeled([texts[row] for row in rows], labels[rows])
    pool_rows = np.flatnonzero((labels == NO_LABEL) & has_text)
    pool = Unlabeled([texts[row] for row in pool_rows])
    task = Task(corpus.classes, labeled, pool, seed=seed, profile=method.profile, described=corpus.described)
    if not len(rows) and method.needs_labels:
        raise NeedsLabelsError(f"{method.name} needs labelled texts. Label some, or leave out --method.")
    for message in idle_warnings(method):
        logger.warning(message)
    method.prepare()

    unfitted, fair = copy.deepcopy(method), ~chosen[rows]
    with controlled(seed, threads), usage.recording() as used:
        method.fit(task)
        uses_encoder = method.profile.encoder in used.revisions
        detector = NoveltyDetector([*labeled.texts, *pool.texts], method.profile, uses_encoder)
        if len(set(labeled.labels)) == len(corpus.classes):  # else a class that has only a name would be unfamiliar
            detector.learn(labeled.texts, labeled.labels, fair, method.profile)
        for cut in find_cuts(used, method.profile.reader, [*labeled.texts, *pool.texts]):
            logger.warning("%s. --max-tokens sets the limit.", cut)
    model = Model(method, corpus.classes, 1.0, threads, used.precision, used.revisions, detector=detector)
    trained = Trained(model, np.zeros(len(texts), bool), task.journal.notes)

    left_out = leave_out(unfitted, task, folds, threads, method) if folds and len(rows) else None
    if left_out:
        trained.survey = survey = model.survey(texts)
        fair &= ~survey.unfamiliar_labeled if detector.can_judge else True
        if estimate := left_out.estimate(fair):
            covers = "the rows that are not unfamiliar" if detector.can_judge else "the other rows"
            model.estimate, model.sharpness = replace(estimate, covers=covers), estimate.sharpness
        found, testable = rescaled(left_out.found, model.sharpness), fair & left_out.testable
        trained.suspect[rows] = suspects(found, labeled.labels) & left_out.testable
        model.reliability = Reliability.of(found.max(1)[testable], left_out.right[testable])
        sample = pool_rows[np.random.default_rng(seed).permutation(len(pool))[:SAMPLED]]
        if model.estimate and chosen[rows].any() and len(familiar := sample[~survey.unfamiliar[sample]]):
            # Rounds of review take the hard rows out of the pile, and leave the fair sample as hard as it was.
            left = model.predict_proba([texts[row] for row in familiar]).max(1)
            before, after = map(model.reliability.accuracy, (found.max(1)[testable], left))
            model.estimate = model.estimate.moved(before, after)
    if folds and not model.estimate:
        trained.why_no_estimate = _why_no_estimate(chosen[rows])
    return trained


def _why_no_estimate(chosen: np.ndarray) -> str:
    if not len(chosen):
        return "The accuracy is unknown, since no row has a label. To learn it, label 30 or more rows picked at random."
    if chosen.mean() > 0.5:
        return (
            "The accuracy is unknown, since rows that --review chose are no fair sample. "
            "To learn it, also label 30 or more rows that have no review number, picked at random."
        )
    return "The accuracy is unknown: there are too few labelled texts to estimate it. Label several of each class."
