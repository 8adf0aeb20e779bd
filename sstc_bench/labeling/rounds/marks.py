"""What `label` says of each row, as columns and in sentences."""

import logging
import textwrap
from typing import NamedTuple

import numpy as np
import pandas as pd

from sstc_bench.labeling import review
from sstc_bench.labeling.acceptance import Reliability, accept
from sstc_bench.labeling.novelty import Survey
from sstc_bench.labeling.pile import Pile
from sstc_bench.labeling.train import Trained

EXAMPLES = 3
logger = logging.getLogger(__name__)


class Group(NamedTuple):
    """Unfamiliar rows that are like each other."""

    size: int
    examples: list[str]


class Findings:
    """Collects the new columns, and the sentences about them."""

    def __init__(self, pile: Pile, survey: Survey, seed: int) -> None:
        self.pile, self.survey, self.seed, size = pile, survey, seed, len(pile.texts)
        self.said: list[str] = []
        self.groups: list[Group] = []
        self.columns = pd.DataFrame({"predicted": [None] * size, "confidence": np.nan, "suggested": None})
        self.columns[["unfamiliar", "suspect"]] = False
        self.columns["group"] = pd.Series(dtype="Int64")
        self._doubts = np.ones(size)

    @property
    def familiar(self) -> np.ndarray:
        """The open rows that a promise can be about."""
        return self.pile.open & ~self.columns.unfamiliar.to_numpy()

    def predict(self, trained: Trained) -> None:
        pile, model = self.pile, trained.model
        self.columns[["predicted", "confidence"]] = model.as_columns(pile.texts, trained.found).round(4)
        guesses = self.columns.predicted[pile.open] if pile.open.sum() >= 5 else self.columns.predicted.dropna()
        if len(guesses) >= 5 and guesses.nunique() == 1:
            logger.warning("The rows all got one class, %r. The method may not read these texts.", guesses.iloc[0])
        if (copies := pile.has_text & ~pile.open & ~pile.labeled).any():
            self.columns.loc[copies, "predicted"], self.columns.loc[copies, "confidence"] = pile.known[copies], 1.0
            self.said.append(f"Copies: {copies.sum():,} unlabelled row(s) repeat a labelled text, and take its label.")
        self.columns["unfamiliar"] = self.survey.unfamiliar & pile.open
        self._doubts = review.doubt(trained.found, self.columns.unfamiliar.to_numpy())
        if self.columns.unfamiliar.any() or (model.detector and model.detector.can_judge):
            self._group_unfamiliar(is_calibrated=bool(model.estimate and model.estimate.random))
        elif pile.open.any():
            self.said.append("Unfamiliar rows were not looked for: that needs two labels in each of several classes.")
        if trained.unseen is not None:
            self._mark_suspects(trained.unseen, model.classes)

    def _group_unfamiliar(self, is_calibrated: bool) -> None:
        rows, total = np.flatnonzero(self.columns.unfamiliar), self.pile.open.sum()
        usual = " Some are marked even if no class is missing: look for a large group." if is_calibrated else ""
        if total:
            share = f"{len(rows):,} of {total:,} unlabelled rows ({len(rows) / total:.0%})"
            self.said.append(f"Unfamiliar: {share} resemble no labelled class.{usual}")
        for number, group in enumerate(review.groups(self.survey.places[rows], self.seed), 1):
            self.columns.loc[rows[group], "group"] = number
            examples = list(dict.fromkeys(_one_line(self.pile.texts[row]) for row in rows[group[:50]]))[:EXAMPLES]
            self.groups.append(Group(len(group), examples))
            self.said += [f"  Group {number}, {len(group):,} like:", *(f"    {text}" for text in examples)]

    def _mark_suspects(self, unseen: np.ndarray, classes: list[str]) -> None:
        """Mark the labels that look wrong. The only text of a class cannot be judged, nor a class that is new."""
        pile, labels = self.pile, pd.Index(classes).get_indexer(self.pile.labels)
        sizes = np.bincount(labels[pile.distinct(labels >= 0)], minlength=len(classes))
        suspect = (labels >= 0) & (sizes[labels] > 1) & review.suspects(unseen, labels)
        self.columns["suspect"] = suspect
        self.columns.loc[suspect, "suggested"] = np.array(classes, object)[unseen[suspect].argmax(1)]
        if suspect.any():
            self.said.append(f"Suspect: {suspect.sum():,} label(s) that a model which did not see them contradicts.")

    def accept(self, trained: Trained | None, reliability: Reliability | None, target: float) -> None:
        accepted, rows, pile = np.zeros(len(self.pile.texts), bool), self.familiar, self.pile
        if trained and reliability:
            accepted[rows], said = accept(trained.found[rows], trained.model.classes, reliability, target)
            accepted |= accepted.any() & pile.has_text & ~pile.open & ~pile.labeled
        else:
            said = "No row is accepted: a promise needs rows of this pile that were drawn at random and labelled."
        self.columns["accepted"] = accepted
        self.said.append(said)

    def ask(self, audit: int | None, count: int | None) -> None:
        """Number the rows to audit, and then others to review. Copies of a text are offered once."""
        pile, history = self.pile, self.pile.history
        if audit:
            drawn = pile.draw_audit(audit, self.seed)
            self.said.append(f"Audit: label the {drawn:,} rows with a new audit number, then run this on the output.")
        if audit or history.audit.any():
            self.columns["audit"] = pd.Series(history.audit, dtype="Int64").where(history.audit > 0)
        history.reviewed &= ~pile.open
        if history.reviewed.any():
            self.columns["reviewed"] = history.reviewed.copy()
        if count or history.reviewed.any():
            rows = pile.distinct(pile.open & ~np.isin(pile.copy, pile.copy[history.audit > 0]))
            picked = rows[review.worth_labelling(self.survey.places[rows], self._doubts[rows], count or 0, self.seed)]
            self.columns["review"] = pd.Series(range(1, len(picked) + 1), picked, "Int64")
            history.reviewed[picked] = True
        if count:
            self.said.append(
                f"Review: label the {len(picked):,} rows with a review number, then run this on the output."
            )


def _one_line(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:300])
    return textwrap.wrap(printable, 100, max_lines=1, placeholder=" ...")[0] if printable.strip() else ""
