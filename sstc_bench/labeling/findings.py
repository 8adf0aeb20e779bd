"""What `label` says of each row, as columns and in sentences."""

import logging
import textwrap

import numpy as np
import pandas as pd

from sstc_bench.data.corpus import Rows
from sstc_bench.labeling import review
from sstc_bench.labeling.acceptance import Reliability, accept
from sstc_bench.labeling.model import Model
from sstc_bench.labeling.novelty import FALSE_ALARMS, Survey

EXAMPLES = 3
logger = logging.getLogger(__name__)


class Findings:
    """Collects the new columns, and the sentences about them. `open` marks the rows that have a text and no label."""

    def __init__(self, rows: Rows, survey: Survey, seed: int) -> None:
        self.texts, self.survey, self.seed = rows.texts, survey, seed
        self.open = pd.isna(np.array(rows.labels, object)) & [bool(text.strip()) for text in rows.texts]
        self.said: list[str] = []
        self.columns = pd.DataFrame({"predicted": [None] * len(rows.texts), "confidence": np.nan})
        self.columns[["unfamiliar", "suspect"]] = False
        self._doubts = np.ones(len(rows.texts))

    def predict(self, model: Model) -> None:
        found = model.predict_proba(self.texts)
        self.columns[["predicted", "confidence"]] = model.as_columns(self.texts, found).round(4)
        guesses = self.columns.predicted[self.open] if self.open.sum() >= 5 else self.columns.predicted.dropna()
        if len(guesses) >= 5 and guesses.nunique() == 1:
            logger.warning("The rows all got one class, %r. The method may not read these texts.", guesses.iloc[0])
        if model.detector and model.detector.can_judge:
            self.columns["unfamiliar"] = self.survey.unfamiliar & self.open
            self._show_unfamiliar()
        elif self.open.any():
            self.said.append("Unfamiliar rows were not looked for: that needs a label per class, and two in several.")
        self._doubts = review.doubt(found, self.columns.unfamiliar.to_numpy())

    def _show_unfamiliar(self) -> None:
        rows = np.flatnonzero(self.columns.unfamiliar)
        if self.open.any():
            self.said.append(
                f"Unfamiliar: {len(rows):,} of {self.open.sum():,} unlabelled rows ({len(rows) / self.open.sum():.0%}) "
                f"resemble no labelled class. About {FALSE_ALARMS:.0%} would be marked even if no class were missing."
            )
        for group in review.groups(self.survey.places[rows], self.seed):
            self.said.append(f"  {len(group):,} like:")
            examples = list(dict.fromkeys(self.texts[row] for row in rows[group[:50]]))[:EXAMPLES]
            self.said += [f"    {_one_line(text)}" for text in examples]

    def mark_suspects(self, suspect: np.ndarray) -> None:
        self.columns["suspect"] = suspect
        if suspect.any():
            self.said.append(f"Suspect: {suspect.sum():,} label(s) that a model which did not see them contradicts.")

    def accept(self, reliability: Reliability | None, target: float) -> None:
        rows, accepted = self.open & ~self.columns.unfamiliar.to_numpy(), np.zeros(len(self.texts), bool)
        accepted[rows], said = accept(self.columns.confidence.to_numpy()[rows], reliability, target)
        self.columns["accepted"] = accepted
        self.said.append(said)

    def choose(self, count: int) -> None:
        """Number the rows to review. Copies of a text are offered once, and not at all if one has a label."""
        firsts = {text: row for row, text in reversed(list(enumerate(self.texts))) if self.open[row]}
        done = {text for text, is_open in zip(self.texts, self.open, strict=True) if not is_open}
        rows = np.array(sorted(row for text, row in firsts.items() if text not in done), int)
        picked = rows[review.worth_labelling(self.survey.places[rows], self._doubts[rows], count, self.seed)]
        self.columns["review"] = pd.Series(range(1, len(picked) + 1), picked, "Int64")
        if count:
            self.said.append(
                f"Review: label the {len(picked):,} rows with a review number, then run this on the output."
            )


def _one_line(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text[:300])
    return textwrap.wrap(printable, 100, max_lines=1, placeholder=" ...")[0] if printable.strip() else ""
