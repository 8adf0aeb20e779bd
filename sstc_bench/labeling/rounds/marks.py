"""Fill the columns that `label` adds: the predictions, and the marks on rows that need a person."""

import logging
import textwrap
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sstc_bench.labeling.drift.novelty import Survey
from sstc_bench.labeling.estimates.sampling import draw_audit
from sstc_bench.labeling.rounds import review
from sstc_bench.labeling.rows import Pile
from sstc_bench.labeling.saved.model import Model, typed
from sstc_bench.labeling.training import Trained
from sstc_bench.targets import SeveralLabels, codes_of

EXAMPLES, UNFAMILIAR_DOUBT = 3, 0.7
logger = logging.getLogger(__name__)


class Group(NamedTuple):
    """Unfamiliar rows that are like each other."""

    size: int
    examples: list[str]


class Marks:
    """Collects the `columns` that `label` adds. They hold classes by name; `with_values` restores the user's types."""

    def __init__(self, pile: Pile, survey: Survey, seed: int) -> None:
        self.pile, self.survey, self.seed, size = pile, survey, seed, len(pile.texts)
        self.groups: list[Group] = []
        self.columns = pd.DataFrame({"predicted": [None] * size, "confidence": np.nan, "suggested": None})
        self.columns[["unfamiliar", "suspect"]] = False
        self.columns["group"] = pd.Series(dtype="Int64")
        self.copies = pile.has_text & ~pile.open & ~pile.labeled
        """The rows that have no label, and repeat a text that has one."""
        self._doubts = np.ones(size)

    def predict(self, trained: Trained) -> None:
        pile, model = self.pile, trained.model
        new = model.as_columns(pile.texts, trained.found).round(4)
        self.columns = columns = new.join(self.columns.drop(columns=["predicted", "confidence"]))
        guesses = columns.predicted[pile.open] if pile.open.sum() >= 5 else columns.predicted.dropna()
        if len(guesses) >= 5 and guesses.nunique() == 1:
            logger.warning("The rows all got one class, %r. The method may not read these texts.", guesses.iloc[0])
        columns.loc[self.copies, "predicted"], columns.loc[self.copies, "confidence"] = pile.known[self.copies], 1.0
        columns["unfamiliar"] = self.survey.unfamiliar & pile.open
        doubts = 1 - columns.confidence.fillna(1).to_numpy() if model.several else review.doubt(trained.found)
        self._doubts = np.maximum(doubts, UNFAMILIAR_DOUBT * columns.unfamiliar.to_numpy())
        self._group_unfamiliar()
        if trained.unseen is not None and model.several:
            self._mark_suspect_sets(trained.unseen, model)
        elif trained.unseen is not None:
            self._mark_suspects(trained.unseen, model.classes)

    def _group_unfamiliar(self) -> None:
        rows = np.flatnonzero(self.columns.unfamiliar)
        for number, group in enumerate(review.groups(self.survey.places[rows], self.seed), 1):
            self.columns.loc[rows[group], "group"] = number
            examples = list(dict.fromkeys(_one_line(self.pile.texts[row]) for row in rows[group[:50]]))[:EXAMPLES]
            self.groups.append(Group(len(group), examples))

    def _mark_suspects(self, unseen: np.ndarray, classes: list[str]) -> None:
        """Mark the labels that look wrong. The only text of a class cannot be judged, nor a class that is new."""
        pile, labels = self.pile, pd.Index(classes).get_indexer(self.pile.labels)
        sizes = np.bincount(labels[pile.distinct(labels >= 0)], minlength=len(classes))
        suspect = (labels >= 0) & (sizes[labels] > 1) & review.suspects(unseen, labels)
        self.columns["suspect"] = suspect
        self.columns.loc[suspect, "suggested"] = np.array(classes, object)[unseen[suspect].argmax(1)]

    def _mark_suspect_sets(self, unseen: np.ndarray, model: Model) -> None:
        """Mark the rows with a label that looks wrong or missing, and suggest the set with that put right."""
        rows = np.flatnonzero([label and set(codes_of(label)) <= set(model.classes) for label in self.pile.labels])
        applies = SeveralLabels().numbered([codes_of(label) for label in self.pile.labels[rows]], model.classes) == 1
        doubted = review.doubted_labels(unseen[rows], applies)
        suspect = doubted.any(1)
        self.columns.loc[rows[suspect], "suspect"] = True
        self.columns.loc[rows[suspect], "suggested"] = model.named((applies ^ doubted)[suspect]).to_numpy()

    def ask(self, audit: int | None, count: int | None, sought: np.ndarray | None = None) -> None:
        """Number the rows to audit, and then `count` others to review. Copies of a text are offered once.

        `sought` is each row's probability of the class that `--find` names.
        """
        pile, history = self.pile, self.pile.history
        if audit:
            draw_audit(pile, audit, self.seed)
        if audit or history.audit.any():
            self.columns["audit"] = pd.Series(history.audit, dtype="Int64").where(history.audit > 0)
        history.reviewed &= ~pile.open
        if history.reviewed.any():
            self.columns["reviewed"] = history.reviewed.copy()
        if count or history.reviewed.any():
            rows, count = pile.distinct(pile.open & ~pile.with_copies(np.flatnonzero(history.audit))), count or 0
            if sought is None:
                picked = rows[review.worth_labelling(self.survey.places[rows], self._doubts[rows], count, self.seed)]
            else:
                picked = rows[np.argsort(-sought[rows], kind="stable")[:count]]
            self.columns["review"] = pd.Series(range(1, len(picked) + 1), picked, "Int64")

    def waiting(self, column: str) -> np.ndarray:
        """Mark the rows that have a number in this column, and no label yet."""
        return self.pile.open & (self.columns[column].notna().to_numpy() if column in self.columns else False)

    def with_values(self, values: Mapping[str, Any]) -> pd.DataFrame:
        """Return the columns, with `final`, and with each class as the user's label column holds it."""
        final = pd.Series(self.pile.given, dtype=object).where(pd.notna(self.pile.given), self.columns.predicted)
        named = {"predicted": self.columns.predicted, "final": final, "suggested": self.columns.suggested}
        return self.columns.assign(**{column: typed(names, values) for column, names in named.items()})


def _one_line(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:300])
    return textwrap.wrap(printable, 100, max_lines=1, placeholder=" ...")[0] if printable.strip() else ""
