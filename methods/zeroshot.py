"""Classify by class names alone, removing each class's bias on the pool (batch calibration: Zhou et al., ICLR 2024)."""

import logging
from collections.abc import Sequence

import numpy as np

from sstc_bench import Method, Task
from sstc_bench.features import ABOUT, Prompt, as_probabilities, check_judge, make_prompts, name_scores
from sstc_bench.features.names import chat_resources
from sstc_bench.features.views import sample_texts
from sstc_bench.settings import Count
from sstc_bench.training import Statement, with_warning

USUAL_POOL = 1000
logger = logging.getLogger("sstc_bench.zeroshot")


def calibration(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each class's mean score over the pool, and the typical spread of a text's scores once that is removed."""
    bias = scores.mean(0)
    spread = float(np.sqrt((scores - bias).var(1).mean()))
    return bias, spread if spread > 1e-4 else 1.0  # less is rounding: the model reads all the names alike


class ZeroShot(Method):
    """Picks the class whose name fits best, by a sentence encoder or a language model. It reads no label."""

    name = "zeroshot"
    version = 3
    needs_labels = False
    may_abstain = True

    model: str = ""
    """A sentence encoder; a masked, entailment or generative model; or api:NAME. By default, the profile's encoders."""
    statement: Statement = ABOUT
    """What a text is compared with. The class's description takes the place of {}."""
    pool: Count | None = None
    """How many unlabelled texts measure each class's bias. The default is 1,000, and 0 for a remote chat model."""

    search_space = {"statement": [ABOUT, "{}", "It was {}.", "This text expresses {}."]}

    is_framed = True
    calibrations: list[tuple[np.ndarray, float]]

    def pretrained_models(self) -> list[str]:
        unmasked = [reader.encoder for reader in self.profile.readers[1:] if not reader.masks]
        return [self.model] if self.model else [self.profile.encoder, *unmasked]

    def prepare(self) -> None:
        for model in self.pretrained_models():
            check_judge(model, self.profile)
            if with_warning(model) != model:
                logger.warning("The scores need not be zero-shot with %s.", with_warning(model))

    def resources(self) -> dict[str, str]:
        return chat_resources(self.model, self.profile)

    def describe(self) -> dict[str, str]:
        return {"model": " and ".join(map(with_warning, self.pretrained_models()))}

    def prompts(self, task: Task, texts: Sequence[str]) -> dict[str, list[Prompt]]:
        asked = [*self._pool(task), *texts]
        return {self.model: make_prompts(asked, task.descriptions, self.statement, self.profile)} if self._chats else {}

    @property
    def _chats(self) -> bool:
        return self.model.startswith("api:") and self.model not in self.profile.encoders

    def _pool(self, task: Task) -> list[str]:
        size = USUAL_POOL * (not self._chats) if self.pool is None else self.pool
        return sample_texts(task.unlabeled.texts, size)

    def fit(self, task: Task) -> None:
        self.adopt(task.profile)
        self.descriptions = task.descriptions
        self.calibrations = []
        for scores in self._scores(self._pool(task)):
            scores = scores[~np.isnan(scores).any(1)]
            is_enough = len(scores) >= len(task.classes)
            self.calibrations.append(calibration(scores) if is_enough else (np.zeros(len(task.classes)), 1.0))

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        """Return the softmax of the models' mean calibrated scores."""
        by_model = zip(self._scores(texts), self.calibrations, strict=True)
        return as_probabilities(np.mean([(scores - bias) / spread for scores, (bias, spread) in by_model], axis=0))

    def _scores(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [
            name_scores(texts, self.descriptions, self.statement, model, self.profile, self.is_framed)
            for model in self.pretrained_models()
        ]
