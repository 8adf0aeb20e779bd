"""Train a method on a pile, and measure how far the model can be trusted."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sstc_bench.data.corpus import Corpus
from sstc_bench.errors import MethodError, NeedsLabelsError
from sstc_bench.labeling.drift.mix import Mix
from sstc_bench.labeling.drift.novelty import NoveltyDetector, Survey
from sstc_bench.labeling.drift.randomness import check_samples
from sstc_bench.labeling.estimates.acceptance import Reliability, reliability_of
from sstc_bench.labeling.estimates.accuracy import Estimate, estimate_accuracy, estimate_to_save
from sstc_bench.labeling.estimates.coverage import Coverage
from sstc_bench.labeling.estimates.cross_validation import best_sharpness, leave_out, rescaled
from sstc_bench.labeling.estimates.evidence import Evidence
from sstc_bench.labeling.estimates.shares import estimate_shares
from sstc_bench.labeling.rows import Pile
from sstc_bench.labeling.saved.model import Model
from sstc_bench.method import Labeled, Method, Task, Unlabeled
from sstc_bench.models import usage
from sstc_bench.models.cuts import find_cuts
from sstc_bench.plugins.calling import controlled
from sstc_bench.runs.experiment import idle_warnings
from sstc_bench.targets.calibration import fit_thresholds, rarest_labels
from sstc_bench.targets.rules import Rule

STAND_INS, FEWEST_TO_JUDGE = 10, 30
"""How many predicted rows stand in for a class with no labels, and the fewest labels that can show a model to be
useless.
"""


@dataclass
class Trained:
    """A model, its predictions for a table's rows, and the estimates of how often they are right."""

    model: Model
    found: np.ndarray
    """Each row's probabilities, [rows, classes]."""
    survey: Survey
    coverage: Coverage
    unseen: np.ndarray | None = None
    """The same as `found`, but a labelled row's probabilities come from a model that did not see its label."""
    unadapted: np.ndarray | None = None
    """The same as `found`, before a saved model adjusted it to this file's class shares."""
    evidence: Evidence | None = None
    """The labelled random rows of this file. Without them, the next three fields can only come from a saved model."""
    estimate: Estimate | None = None
    shares: pd.DataFrame | None = None
    reliability: Reliability | None = None
    changed: bool = False
    """Whether a saved model found the pile unlike its training texts."""
    said: list[str] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)

    def measure(self, evidence: Evidence, familiar: np.ndarray, folds: int) -> None:
        self.evidence, self.shares = evidence, estimate_shares(evidence)
        self.estimate = estimate_accuracy(evidence, folds, self.model.sharpness)
        self.reliability = None if evidence.several else reliability_of(evidence, familiar, len(self.model.classes))


def refuse_useless_answers(used: usage.Usage) -> None:
    for answers in used.unusable():
        if answers.is_all:
            raise MethodError(f"{answers} Check the model, and the names and descriptions of the classes.")


def train(
    method: Method,
    corpus: Corpus,
    pile: Pile,
    folds: int,
    seed: int,
    threads: int,
    random_labels: bool,
    warn: Callable[[str], None],
) -> Trained:
    """Fit the method, cross-validate it, and learn from the pile's random rows how far it can be trusted."""
    rows, profile = pile.training_rows(), method.profile
    labeled = Labeled([pile.texts[row] for row in rows], corpus.target.truth(corpus.train.labels[rows]))
    pool = Unlabeled([pile.texts[row] for row in pile.distinct(pile.open)])
    task = Task(corpus.classes, labeled, pool, seed=seed, profile=profile, described=corpus.described)
    if not len(rows) and method.needs_labels:
        raise NeedsLabelsError(f"{method.name} needs labelled texts. Label some, or leave out --method.")
    for message in idle_warnings(method):
        warn(message)
    method.prepare()

    unfitted = copy.deepcopy(method)
    rule: Rule
    with controlled(seed, threads), usage.recording() as used:
        if task.several_labels:
            rule, left_out = fit_thresholds(method, task, folds, predicts_pool=True)
        else:
            rule, left_out = corpus.target.fit(method, task), None
        refuse_useless_answers(used)
        detector = NoveltyDetector([*labeled.texts, *pool.texts], profile, profile.encoder in used.revisions)
        check_samples(pile, random_labels, functools.partial(detector.vectors, profile=profile))
        for cut in find_cuts(used, profile.reader, [*labeled.texts, *pool.texts]):
            warn(f"{cut}.")
    model = Model(method, corpus.classes, 1.0, threads, used.precision, used.revisions, detector=detector, rule=rule)
    found, coverage = model.predict_proba(pile.texts), Coverage.of(pile)
    with controlled(seed, threads), model.as_trained():
        _teach_detector(detector, pile, labeled.labels, found, coverage.sample, method)
    trained = Trained(model, found, model.survey(pile.texts), coverage, notes=task.journal.notes)

    if folds and len(rows) and not model.several:
        left_out = leave_out(unfitted, task, folds, threads, method)
    if folds and left_out is not None:
        _learn_from_left_out(trained, pile, left_out, labeled.labels, folds)
    if model.several:
        return trained
    # Estimating a later file's shares uses this sample, so the sample must represent all of this file.
    evidence = trained.evidence
    is_whole = evidence and not evidence.unseen_rows(in_whole_file=True) and (evidence.truth[evidence.drawn] >= 0).all()
    unseen = found if trained.unseen is None else trained.unseen
    model.mix = Mix.of(unseen[pile.distinct(pile.has_text)], evidence if is_whole else None)
    return trained


def _teach_detector(
    detector: NoveltyDetector, pile: Pile, labels: np.ndarray, found: np.ndarray, sample: np.ndarray, method: Method
) -> None:
    """Give the detector the labelled texts. The surest rows of a class that has only a name stand in for its labels.

    A text with several labels counts under its rarest.
    """
    rows, open_rows = pile.training_rows(), pile.distinct(pile.open)
    predicted = found.argmax(1)
    if labels.ndim == 2:
        labels, open_rows = rarest_labels(labels), open_rows[:0]
    surest = open_rows[np.argsort(-found[open_rows].max(1), kind="stable")]
    named = [row for c in set(predicted[surest]) - set(labels) for row in surest[predicted[surest] == c][:STAND_INS]]
    if len(rows):
        texts, fair = [pile.texts[row] for row in (*rows, *named)], np.isin(pile.copy[rows], pile.copy[sample])
        detector.learn(texts, np.array([*labels, *predicted[named]]), fair, method.profile)


def _learn_from_left_out(trained: Trained, pile: Pile, left_out: np.ndarray, labels: np.ndarray, folds: int) -> None:
    """Scale the model's confidence, and estimate its accuracy and reliability if there is a random sample."""
    model, rows, sample = trained.model, pile.training_rows(), trained.coverage.sample
    place = np.full(pile.copy.max() + 1, -1)
    place[pile.copy[rows]] = np.arange(len(rows))
    place = place[pile.copy]  # of each row's text among the labelled ones
    unseen = np.where(place[:, None] >= 0, left_out[place], trained.found)
    if not model.several:  # their thresholds came with a calibration
        _sharpen(trained, left_out, labels, place[sample])
        trained.found, unseen = rescaled(trained.found, model.sharpness), rescaled(unseen, model.sharpness)
    trained.unseen = unseen
    if not len(sample):
        return
    evidence = Evidence(pile, trained.coverage, unseen, model.classes, model.chosen(unseen))
    familiar = ~np.where(place >= 0, trained.survey.unfamiliar_labeled[place], trained.survey.unfamiliar)
    trained.measure(evidence, familiar, min(folds, len(rows)))
    model.estimate = trained.estimate and estimate_to_save(evidence, trained.estimate)
    if model.estimate and not model.several:
        model.reliability = reliability_of(evidence, familiar, len(model.classes), in_whole_file=True)


def _sharpen(trained: Trained, left_out: np.ndarray, labels: np.ndarray, sample: np.ndarray) -> None:
    """Fit the model's sharpness (1 / temperature) to its cross-validated probabilities."""
    if len(sample):
        trained.model.sharpness = best_sharpness(left_out[sample], labels[sample])
    elif (testable := np.bincount(labels)[labels] > 1).any():  # a class's only label, left out, cannot be predicted
        # Labels that someone picked may be easy ones, so they can only make the model less sure.
        trained.model.sharpness = min(1.0, best_sharpness(left_out[testable], labels[testable]))
        trained.said += _compare_with_commonest(left_out[testable], labels[testable])


def _compare_with_commonest(left_out: np.ndarray, labels: np.ndarray) -> list[str]:
    """Say if the model fails even on the labels that it has. They are no random sample, so no figure is given."""
    if len(labels) < FEWEST_TO_JUDGE or (left_out.argmax(1) == labels).sum() > np.bincount(labels).max():
        return []
    return [
        "On your own labels, each left out in turn, this model is no better than always naming the commonest class."
    ]
