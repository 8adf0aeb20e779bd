"""From a pile to a model that knows how far to trust itself."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sstc_bench.data.corpus import Corpus
from sstc_bench.errors import InputError, NeedsLabelsError
from sstc_bench.labeling import two_samples
from sstc_bench.labeling.acceptance import Reliability
from sstc_bench.labeling.estimate import Evidence
from sstc_bench.labeling.folds import best_sharpness, leave_out, rescaled
from sstc_bench.labeling.mix import Mix
from sstc_bench.labeling.model import Model
from sstc_bench.labeling.novelty import NoveltyDetector, Survey
from sstc_bench.labeling.pile import Pile
from sstc_bench.method import Labeled, Method, Task, Unlabeled
from sstc_bench.models import usage
from sstc_bench.models.cuts import find_cuts
from sstc_bench.plugins.calling import controlled
from sstc_bench.runs.experiment import idle_warnings

STAND_INS = 10


@dataclass
class Trained:
    """A model, and what it makes of each row of a pile."""

    model: Model
    found: np.ndarray
    survey: Survey
    unseen: np.ndarray | None = None
    """As `found`, but a labelled row's probabilities are from a model that did not see its label."""
    evidence: Evidence | None = None
    notes: dict[str, Any] = field(default_factory=dict)


def check_random(pile: Pile, detector: NoveltyDetector, method: Method) -> None:
    """Stop if the labels that are declared random are plainly unlike the other rows."""
    random, declared = np.random.default_rng(0), pile.distinct(pile.history.declared & pile.labeled)
    others = pile.distinct(pile.has_text & ~np.isin(pile.copy, pile.copy[declared]))
    chosen = random.permutation(declared)[: two_samples.MOST_LABELED]
    texts = [pile.texts[row] for row in (*chosen, *random.permutation(others)[: two_samples.MOST_OTHERS])]
    if (
        len(chosen) > 1
        and len(others)
        and two_samples.is_biased_sample(texts, detector.vectors(texts, method.profile), len(chosen))
    ):
        raise InputError(
            "The labelled texts differ from the others more than a random sample would, so they cannot speak for "
            "them. Leave out --random-labels, and draw a sample with --audit 150."
        )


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
    labeled = Labeled([pile.texts[row] for row in rows], corpus.train.labels[rows])
    pool = Unlabeled([pile.texts[row] for row in pile.distinct(pile.open)])
    task = Task(corpus.classes, labeled, pool, seed=seed, profile=profile, described=corpus.described)
    if not len(rows) and method.needs_labels:
        raise NeedsLabelsError(f"{method.name} needs labelled texts. Label some, or leave out --method.")
    for message in idle_warnings(method):
        warn(message)
    method.prepare()

    unfitted = copy.deepcopy(method)
    with controlled(seed, threads), usage.recording() as used:
        method.fit(task)
        detector = NoveltyDetector([*labeled.texts, *pool.texts], profile, profile.encoder in used.revisions)
        if random_labels:
            pile.declare_random()
            check_random(pile, detector, method)
        for cut in find_cuts(used, profile.reader, [*labeled.texts, *pool.texts]):
            warn(f"{cut}.")
    model = Model(method, corpus.classes, 1.0, threads, used.precision, used.revisions, detector=detector)
    found, sample = model.predict_proba(pile.texts), pile.random_rows()
    with controlled(seed, threads), model.as_trained():
        _teach_detector(detector, pile, corpus, found, sample, method)
    trained = Trained(model, found, model.survey(pile.texts), notes=task.journal.notes)

    if folds and len(rows) and (left_out := leave_out(unfitted, task, folds, threads, method)) is not None:
        _calibrate(trained, pile, sample, left_out, labeled.labels, folds)
    model.mix = Mix.of(
        (found if trained.unseen is None else trained.unseen)[pile.distinct(pile.has_text)], trained.evidence
    )
    return trained


def _teach_detector(
    detector: NoveltyDetector, pile: Pile, corpus: Corpus, found: np.ndarray, sample: np.ndarray, method: Method
) -> None:
    """Give the detector the labelled texts. The surest rows of a class that has only a name stand in for its labels."""
    rows, open_rows = pile.training_rows(), pile.distinct(pile.open)
    labels, predicted = corpus.train.labels[rows], found.argmax(1)
    surest = open_rows[np.argsort(-found[open_rows].max(1), kind="stable")]
    named = [row for c in set(predicted[surest]) - set(labels) for row in surest[predicted[surest] == c][:STAND_INS]]
    if len(rows):
        texts, fair = [pile.texts[row] for row in (*rows, *named)], np.isin(pile.copy[rows], pile.copy[sample])
        detector.learn(texts, np.array([*labels, *predicted[named]]), fair, method.profile)


def _calibrate(
    trained: Trained, pile: Pile, sample: np.ndarray, left_out: np.ndarray, labels: np.ndarray, folds: int
) -> None:
    """Scale the model's confidence, and estimate its accuracy and reliability if there is a random sample."""
    model, rows = trained.model, pile.training_rows()
    place = np.full(pile.copy.max() + 1, -1)
    place[pile.copy[rows]] = np.arange(len(rows))
    place = place[pile.copy]  # of each row's text among the labelled ones
    unseen = np.where(place[:, None] >= 0, left_out[place], trained.found)
    if len(sample):
        model.sharpness = best_sharpness(left_out[place[sample]], labels[place[sample]])
    elif (testable := np.bincount(labels)[labels] > 1).any():  # a class's only label, left out, cannot be predicted
        # Labels that someone picked may be easy ones, so they can only make the model less sure.
        model.sharpness = min(1.0, best_sharpness(left_out[testable], labels[testable]))
    trained.found, trained.unseen = rescaled(trained.found, model.sharpness), rescaled(unseen, model.sharpness)
    if len(sample):
        trained.evidence = evidence = Evidence(pile, sample, trained.unseen, model.classes)
        model.estimate = evidence.estimate(min(folds, len(rows)), model.sharpness)
        familiar = sample[~trained.survey.unfamiliar_labeled[place[sample]]]
        model.reliability = Reliability.of(trained.unseen[familiar], evidence.right[familiar])
