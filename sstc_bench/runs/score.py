"""Score a worker's answer against the true labels, which only this side has."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from sstc_bench.data.corpus import NO_LABEL
from sstc_bench.method import NO_ANSWER, Journal
from sstc_bench.plugins.calling import check_pseudo_labels
from sstc_bench.runs.calibration import calibration_error, log_loss, reliability
from sstc_bench.runs.job import Answer, watched_positions
from sstc_bench.runs.record import Metrics, Predictions, Projection, PseudoLabels, Record
from sstc_bench.runs.run import Run, split_info

CURVE_POINTS = 40


def metrics(truth: np.ndarray, predicted: np.ndarray) -> Metrics:
    """Score predictions. As in scikit-learn, macro averages cover the classes that are true or predicted."""
    from sklearn.metrics import precision_recall_fscore_support

    options = {"labels": np.setdiff1d([*truth, *predicted], NO_ANSWER), "average": "macro", "zero_division": 0}
    precision, recall, f1, _ = precision_recall_fscore_support(truth, predicted, **options)
    return Metrics(accuracy=np.mean(truth == predicted), macro_precision=precision, macro_recall=recall, macro_f1=f1)


def scored(truth: np.ndarray, predicted: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """Return the fields of a record that follow from the predictions alone."""
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    numbers = list(range(len(classes)))
    by_class = precision_recall_fscore_support(truth, predicted, labels=numbers, average=None, zero_division=0)
    keys = ("precision", "recall", "f1", "support")
    rows = (dict(zip(keys, row, strict=True)) for row in np.round(by_class, 6).T.tolist())
    by_name = dict(zip(classes, rows, strict=True))
    confusion = confusion_matrix(truth, predicted, labels=numbers).tolist()
    return {"metrics": metrics(truth, predicted), "per_class": by_name, "confusion": confusion}


def as_columns(predictions: Predictions, classes: list[str]) -> dict[str, Any]:
    names = np.array([*classes, ""])  # the last is for NO_ANSWER
    return {"row": predictions.row, "label": names[predictions.label], "predicted": names[predictions.predicted]}


def score(run: Run, answer: Answer) -> tuple[Record, dict[str, Any]]:
    """Return the run's record, and its predictions as columns."""
    corpus, split = run.corpus, run.split
    predictions = Predictions(split.test, split.scored.labels[split.test], answer.predicted)
    watched = predictions.label[watched_positions(len(split.test))]
    fields = scored(predictions.label, predictions.predicted, corpus.classes)
    bins = reliability(answer.probabilities.max(1), predictions.predicted == predictions.label)
    fields["metrics"].ece = calibration_error(bins)
    fields["metrics"].log_loss = log_loss(answer.probabilities, predictions.label)
    record = Record(
        **run.request(),
        **fields,
        reliability=bins,
        split=split_info(split),
        seconds=round(answer.seconds, 3),
        feature_seconds=round(answer.feature_seconds, 3),
        curves=_curves(answer.journal, watched),
        pseudo_labels=pseudo_label_errors(answer.journal, split.pool_labels(corpus)),
        projection=None if answer.vectors is None else _project(answer.vectors, watched),
        notes=answer.journal.notes,
        read_descriptions=answer.journal.read_descriptions,
        **answer.reading,
        environment=answer.environment,
    )
    record.attach(functools.partial(Predictions, *predictions))
    return record, as_columns(predictions, corpus.classes)


def _curves(journal: Journal, watched: np.ndarray) -> dict[str, list[tuple[int, float]]]:
    curves = dict(journal.curves)
    scores = [(step, metrics(watched, predicted)) for step, predicted in journal.snapshots]
    if scores:
        curves["test_accuracy"] = [(step, each.accuracy) for step, each in scores]
        curves["test_macro_f1"] = [(step, each.macro_f1) for step, each in scores]
    return {name: [(step, round(y, 5)) for step, y in points if np.isfinite(y)] for name, points in curves.items()}


def pseudo_label_errors(journal: Journal, truth: np.ndarray) -> dict[str, PseudoLabels]:
    """Return each source's share of wrong pseudo-labels, overall and in up to CURVE_POINTS spans of steps."""
    check_pseudo_labels(journal, len(truth))
    tallies: dict[str, list[tuple[int, int, int, int]]] = defaultdict(list)
    for source, step, rows, labels in journal.pseudo_labels:
        known = truth[rows] != NO_LABEL
        tallies[source].append((step, len(rows), known.sum(), (known & (truth[rows] != labels)).sum()))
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
