"""Apply a saved model to a new file, and decide whether its accuracy estimate applies to that file."""

import functools
from dataclasses import replace

import numpy as np
import scipy

from sstc_bench.labeling.drift import two_samples
from sstc_bench.labeling.drift.mix import KEPT_ROWS
from sstc_bench.labeling.drift.novelty import Survey
from sstc_bench.labeling.drift.randomness import check_samples
from sstc_bench.labeling.estimates.coverage import Coverage
from sstc_bench.labeling.estimates.evidence import Evidence
from sstc_bench.labeling.rows import Pile
from sstc_bench.labeling.saved.model import Model
from sstc_bench.labeling.training import Trained
from sstc_bench.wording import counted

FEWEST_TO_COMPARE = 20
"""A file with fewer distinct texts than this is not compared with the training texts."""
MOST_NEW_TOPICS = 0.12
"""If a larger share of a file's texts is on new topics, the file is taken to have new classes."""
DIFFERS = "This file differs from the training texts"


def apply_model(model: Model, pile: Pile, random_labels: bool) -> Trained:
    """Predict a new file, allowing for any change in the classes' shares.

    Its labels test the model, and never train it.
    """
    detector = model.detector_for(pile.texts)
    with model.as_trained():
        check_samples(pile, random_labels, functools.partial(detector.vectors, profile=model.method.profile))
    found, survey = model.predict_proba(pile.texts), model.survey(pile.texts, is_later=True)
    learned = pile.has_text & ~pile.open
    learned[learned] = detector.has_learned(survey.vectors[learned])
    trained = Trained(model, found, survey, Coverage.of(pile, ignored=learned))
    _compare(trained, pile)
    trained.unseen = trained.found
    if trained.coverage.strata:
        evidence = Evidence(pile, trained.coverage, trained.found, model.classes, model.chosen(trained.found))
        trained.measure(evidence, ~survey.unfamiliar, 0)
        trained.said = [f"{DIFFERS}."] * trained.changed + ["These figures rest on this file's own random rows."]
    elif trained.coverage.is_spoilt:
        _withhold(trained)
    elif len(rows := pile.distinct(pile.labeled & ~learned)):
        _test_on_labels(trained, pile, rows)
    elif pile.labeled.any():
        _withhold(trained)
        trained.coverage.problems = ["The model was trained on this file's labelled texts, so they cannot test it."]
    return trained


def _withhold(trained: Trained) -> None:
    """Drop the saved model's accuracy estimate and class shares, since they do not apply to this file."""
    trained.estimate = trained.reliability = trained.shares = None
    trained.said = [f"{DIFFERS}."] * trained.changed


def _test_on_labels(trained: Trained, pile: Pile, rows: np.ndarray) -> None:
    """Count the new labels that the model agrees with. They are no random sample, but they can refute the estimate."""
    predicted = trained.model.as_columns([pile.texts[row] for row in rows], trained.found[rows]).predicted
    right = int((predicted == pile.labels[rows]).sum())
    agrees = f"The model agrees with {right:,} of {counted(len(rows), 'new label')} in this file."
    if (
        trained.estimate
        and not pile.history.reviewed[rows].any()
        and scipy.stats.binom.cdf(right, len(rows), trained.estimate.low) < two_samples.LEVEL
    ):
        _withhold(trained)
        trained.changed, agrees = True, f"{agrees} That is too few for the accuracy from training to apply here."
    trained.said.append(agrees)


def _compare(trained: Trained, pile: Pile) -> None:
    """Compare the file with the training texts. If the classes' shares have changed, adjust the predictions to them."""
    model, rows, new_topics, said = trained.model, pile.distinct(pile.has_text), trained.survey.new_topics, trained.said
    if len(rows) < FEWEST_TO_COMPARE:
        said.append("This file has too few texts to compare with the training texts.")
        return
    has_new_classes = new_topics[rows].mean() > MOST_NEW_TOPICS
    known = pile.has_text & ~(new_topics & has_new_classes)
    shifted = bool(model.mix and known.any() and model.mix.differs(trained.found[pile.distinct(known)]))
    trained.changed = bool(has_new_classes or shifted or _has_drifted(model, trained.survey, rows))
    estimate = model.estimate if model.estimate and model.estimate.random else None
    if trained.changed:
        said.append(f"{DIFFERS}{', so the accuracy that was measured in training does not apply' if estimate else ''}.")
    elif estimate:
        trained.estimate, trained.reliability = (
            replace(estimate, covers="files like the training file"),
            model.reliability,
        )
        said.append("This file shows no sign of differing from the training file.")
        said += ["For the labels' shares in this file, add --audit 150."] * model.several
    if (mix := model.mix) and (shifted or not trained.changed):
        calibrated = mix.calibrated(trained.found)
        shares = mix.new_shares(calibrated[known])
        trained.shares = None if has_new_classes else mix.intervals(trained.found[known], shares, model.classes)
        trained.unadapted = trained.found
        if shifted:
            trained.found, moves = mix.adapted(calibrated, shares), shares - mix.shares
            more, less = model.classes[moves.argmax()], model.classes[moves.argmin()]
            said.append(f"It has more {more} and less {less}, and the predictions allow for that.")
    if trained.shares is not None:
        said.append("The shares assume that people still write about each class as they did.")


def _has_drifted(model: Model, survey: Survey, rows: np.ndarray) -> bool:
    """Test whether the mean vector has moved.

    It is skipped for LSA, which fits its training texts better than any others.
    """
    if not (detector := model.detector) or detector.lexicon:
        return False
    new = survey.vectors[np.random.default_rng(0).permutation(rows)[:KEPT_ROWS]]
    return two_samples.means_differ(
        *(each[:KEPT_ROWS, : two_samples.MAIN_DIRECTIONS] for each in (new, detector.nodes))
    )
