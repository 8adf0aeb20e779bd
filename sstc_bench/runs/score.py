"""Score a worker's predictions against the true labels, which the worker never gets."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from sstc_bench.data.corpus import NO_LABEL
from sstc_bench.method import Journal
from sstc_bench.plugins.calling import check_pseudo_labels
from sstc_bench.runs.calibration import calibration_error, log_loss, reliability
from sstc_bench.runs.job import Answer, watched_positions
from sstc_bench.runs.record import DataInfo, Predictions, Projection, PseudoLabels, Record
from sstc_bench.runs.run import Run, split_info
from sstc_bench.targets import ONE_CLASS, Target

CURVE_POINTS = 40


def as_columns(predictions: Predictions, data: DataInfo) -> dict[str, Any]:
    names = (data.target.named(each, data.classes) for each in predictions[1:])
    return dict(zip(Predictions._fields, (predictions.row, *names), strict=True))


def score(run: Run, answer: Answer) -> tuple[Record, dict[str, Any]]:
    """Return the run's record, and its predictions as columns."""
    corpus, split = run.corpus, run.split
    predictions = Predictions(split.test, corpus.target.truth(split.scored.labels[split.test]), answer.predicted)
    watched = predictions.label[watched_positions(len(split.test))]
    fields = corpus.target.scored(predictions.label, predictions.predicted, corpus.classes)
    if not corpus.target.several:
        fields["reliability"] = bins = reliability(answer.probabilities.max(1), answer.predicted == predictions.label)
        fields["metrics"] |= {
            "ece": calibration_error(bins),
            "log_loss": log_loss(answer.probabilities, predictions.label),
        }
    record = Record(
        **run.request(),
        **fields,
        split=split_info(split),
        seconds=round(answer.seconds, 3),
        feature_seconds=round(answer.feature_seconds, 3),
        curves=_curves(answer.journal, watched),
        pseudo_labels=pseudo_label_errors(answer.journal, split.pool_labels(corpus), corpus.target),
        projection=None if answer.vectors is None else _project(answer.vectors, watched),
        notes=answer.journal.notes,
        read_descriptions=answer.journal.read_descriptions,
        **answer.reading,
        environment=answer.environment,
    )
    record.attach(functools.partial(Predictions, *predictions))
    return record, as_columns(predictions, record.data)


def _curves(journal: Journal, watched: np.ndarray) -> dict[str, list[tuple[int, float]]]:
    curves = dict(journal.curves)
    scores = [(step, ONE_CLASS.scores(watched, predicted)) for step, predicted in journal.snapshots]
    if scores:
        curves["test_accuracy"] = [(step, each["accuracy"]) for step, each in scores]
        curves["test_macro_f1"] = [(step, each["macro_f1"]) for step, each in scores]
    return {name: [(step, round(y, 5)) for step, y in points if np.isfinite(y)] for name, points in curves.items()}


def pseudo_label_errors(journal: Journal, truth: np.ndarray, target: Target = ONE_CLASS) -> dict[str, PseudoLabels]:
    """Return each source's share of wrong pseudo-labels: overall, and as a curve of up to CURVE_POINTS points."""
    check_pseudo_labels(journal, len(truth))
    tallies: dict[str, list[tuple[int, int, int, int]]] = defaultdict(list)
    for source, step, rows, labels in journal.pseudo_labels:
        known = truth[rows] != NO_LABEL
        tallies[source].append((step, len(rows), known.sum(), (known & ~target.has(truth[rows], labels)).sum()))
    scored = {}
    for source, tally in tallies.items():
        _, count, checked, wrong = np.sum(tally, axis=0)
        spans = [span for span in np.array_split(np.array(tally), CURVE_POINTS) if span[:, 2].sum()]
        curve = [(int(span[-1, 0]), round(span[:, 3].sum() / span[:, 2].sum(), 4)) for span in spans]
        scored[source] = PseudoLabels(count=int(count), error=wrong / checked if checked else None, curve=curve)
    return scored


def _project(vectors: np.ndarray, labels: np.ndarray) -> Projection:
    from sklearn.manifold import TSNE
    from sklearn.metrics import silhouette_score

    points = TSNE(perplexity=min(30, (len(vectors) - 1) / 3), random_state=0).fit_transform(vectors)
    rounded = [(round(x, 1), round(y, 1), c) for (x, y), c in zip(points.tolist(), labels.tolist(), strict=True)]
    return Projection(points=rounded, silhouette=float(silhouette_score(vectors, labels)))
