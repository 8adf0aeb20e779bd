"""A saved model meets a later file: does the file differ from its training texts, and what still holds?"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import scipy

from sstc_bench.labeling import two_samples
from sstc_bench.labeling.acceptance import Reliability
from sstc_bench.labeling.estimate import Estimate, Evidence
from sstc_bench.labeling.mix import KEPT_ROWS
from sstc_bench.labeling.model import Model
from sstc_bench.labeling.novelty import Survey
from sstc_bench.labeling.pile import FEWEST_RANDOM, Pile
from sstc_bench.labeling.train import Trained, check_random

FEWEST_TO_COMPARE = 20
MOST_STRANGERS = 0.12


@dataclass
class Verdict:
    """What may be said of a pile."""

    estimate: Estimate | None = None
    reliability: Reliability | None = None
    shares: pd.DataFrame | None = None
    changed: bool = False
    said: list[str] = field(default_factory=list)


def apply(model: Model, pile: Pile, random_labels: bool) -> tuple[Trained, Verdict]:
    """Predict a later file, adapted to its mix if that has changed. Its labels test the model and never train it."""
    detector, profile = model.detector_for(pile.texts), model.method.profile
    if random_labels:
        pile.declare_random()
        with model.as_trained():
            check_random(pile, detector, model.method)
    found, survey = model.predict_proba(pile.texts), model.survey(pile.texts, is_later=True)
    verdict = _compare(trained := Trained(model, found, survey), pile)
    with model.as_trained():
        new = pile.has_text & ~detector.has_learned(pile.texts, profile)
    trained.unseen, sample = trained.found, pile.random_rows()
    if len(sample) >= FEWEST_RANDOM and new[sample].mean() > 0.9:
        _test_afresh(trained, verdict, pile, sample[new[sample]])
    elif len(rows := pile.distinct(pile.labeled & new)):
        right = int((np.array(model.classes)[trained.found[rows].argmax(1)] == pile.labels[rows]).sum())
        verdict.said.append(f"The model agrees with {right:,} of the {len(rows):,} new labels in this file.")
        if (
            verdict.estimate
            and not pile.history.reviewed[rows].any()
            and _contradict(right, len(rows), verdict.estimate)
        ):
            verdict.said.append("That is too few for its estimate and its promise to hold here.")
            verdict = Verdict(changed=True, said=verdict.said)
    elif pile.labeled.any():
        verdict.said.append("The model was trained on this file's labelled texts, so they cannot test it.")
    return trained, verdict


def _contradict(right: int, count: int, estimate: Estimate) -> bool:
    return bool(scipy.stats.binom.cdf(right, count, estimate.low) < two_samples.LEVEL)


def _compare(trained: Trained, pile: Pile) -> Verdict:
    """Compare the file with the training pile. If its mix is another, adapt the predictions to that."""
    model, rows, strangers = trained.model, pile.distinct(pile.has_text), trained.survey.strangers
    if len(rows) < FEWEST_TO_COMPARE:
        return Verdict(said=["This file has too few texts to compare with the training texts."])
    has_new_classes = strangers[rows].mean() > MOST_STRANGERS
    known = pile.has_text & ~(strangers & has_new_classes)
    shifted = bool(model.mix and known.any() and model.mix.differs(trained.found[pile.distinct(known)]))
    verdict = Verdict(changed=bool(has_new_classes or shifted or _has_drifted(model, trained.survey, rows)))
    estimate = model.estimate if model.estimate and model.estimate.random else None
    if verdict.changed:
        withheld = ", so the estimate and the promise from training do not hold here" if estimate else ""
        verdict.said.append(f"This file differs from the training texts{withheld}.")
    elif estimate:
        verdict.estimate, verdict.reliability = estimate, model.reliability
        verdict.said.append("That estimate is of the training pile, from which this file shows no sign of differing.")
    if (mix := model.mix) and (shifted or not verdict.changed):
        shares = mix.new_shares(trained.found[known])
        verdict.shares = None if has_new_classes else mix.intervals(trained.found[known], shares, model.classes)
        if shifted:
            trained.found, moves = mix.adapted(trained.found, shares), shares - mix.shares
            more, less = model.classes[moves.argmax()], model.classes[moves.argmin()]
            verdict.said.append(f"Its mix has changed, to more {more} and less {less}. The predictions allow for that.")
    if verdict.shares is not None:
        verdict.said.append("The shares assume that each class is still written about as it was.")
    return verdict


def _has_drifted(model: Model, survey: Survey, rows: np.ndarray) -> bool:
    """Compare the texts' vectors. LSA cannot tell, since it fits its own training texts better than any others."""
    if not (detector := model.detector) or detector.lexicon:
        return False
    new = survey.vectors[np.random.default_rng(0).permutation(rows)]
    return two_samples.means_differ(
        *(each[:KEPT_ROWS, : two_samples.MAIN_DIRECTIONS] for each in (new, detector.nodes))
    )


def _test_afresh(trained: Trained, verdict: Verdict, pile: Pile, sample: np.ndarray) -> None:
    trained.evidence = evidence = Evidence(pile, sample, trained.found, trained.model.classes)
    familiar = sample[~trained.survey.unfamiliar[sample]]
    verdict.estimate, verdict.shares = evidence.estimate(0, trained.model.sharpness), evidence.shares()
    verdict.reliability = Reliability.of(trained.found[familiar], evidence.right[familiar])
    verdict.said = ["This file differs from the training texts."] * verdict.changed
    verdict.said.append("These figures rest on this file's own random rows.")
