"""Class names alone, with each class's bias taken out on the pool (batch calibration: Zhou et al., ICLR 2024)."""

import logging
import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import scipy
from pydantic import AfterValidator

from sstc_bench import Method, Task
from sstc_bench.features import ABOUT, check_judge, name_scores
from sstc_bench.settings import Count

TRAINED_ON_BENCHMARKS = re.compile(r"flan|instruct|chat|zero-?shot|\bt0|bloomz|sst-?2|imdb|ag_?news", re.IGNORECASE)
WARNING = "may have been trained on these very corpora"
logger = logging.getLogger("sstc_bench.zeroshot")


def _has_one_gap(statement: str) -> str:
    if (statement.count("{}"), statement.count("{"), statement.count("}")) != (1, 1, 1):
        raise ValueError(f"It needs {{}} once, where the class goes, as in {ABOUT!r}")
    return statement


def calibration(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each class's mean score over the pool; and how far a text's scores then lie apart, on average."""
    bias = scores.mean(0)
    spread = float(np.sqrt((scores - bias).var(1).mean()))
    return bias, spread if spread > 1e-4 else 1.0  # less is rounding: the model reads all the names alike


class ZeroShot(Method):
    """Picks the class whose name fits best, by a sentence encoder or a language model. It reads no label."""

    name = "zeroshot"
    needs_labels = False

    model: str = ""
    """A sentence encoder, or a masked, entailment or generative model. The default is the profile's encoder."""
    statement: Annotated[str, AfterValidator(_has_one_gap)] = ABOUT
    """What a text is compared with. The class's description takes the place of {}."""
    pool: Count = 1000
    """Unlabelled texts that the classes' biases are measured on. 0 corrects nothing."""

    search_space = {"statement": [ABOUT, "{}", "It was {}.", "This text expresses {}."]}

    def pretrained_models(self) -> list[str]:
        return [self.model or self.profile.encoder]

    def prepare(self) -> None:
        check_judge(model := self.pretrained_models()[0], self.profile)
        if TRAINED_ON_BENCHMARKS.search(model):
            logger.warning("%s %s, so its scores need not be zero-shot.", model, WARNING)

    def describe(self) -> dict[str, str]:
        model = self.pretrained_models()[0]
        return {"model": f"{model}, which {WARNING}" if TRAINED_ON_BENCHMARKS.search(model) else model}

    def fit(self, task: Task) -> None:
        self.adopt(task.profile)
        self.descriptions = task.descriptions
        rows = np.random.default_rng(task.seed).permutation(len(task.unlabeled))[: self.pool]
        self.bias, self.spread = np.zeros(len(task.classes)), 1.0
        if len(rows) >= len(task.classes):
            self.bias, self.spread = calibration(self._scores([task.unlabeled.texts[row] for row in rows]))

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        return scipy.special.softmax((self._scores(texts) - self.bias) / self.spread, axis=1)

    def _scores(self, texts: Sequence[str]) -> np.ndarray:
        return name_scores(texts, self.descriptions, self.statement, self.pretrained_models()[0], self.profile)
