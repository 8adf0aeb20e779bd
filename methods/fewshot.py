"""In-context learning: a language model is shown labelled texts, and asked about another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sstc_bench import Method, Task
from sstc_bench.errors import InputError, UnavailableError
from sstc_bench.features import (
    ABOUT,
    Inputs,
    Prompt,
    as_probabilities,
    check_encoder,
    check_judge,
    judge_kind,
    make_prompts,
    nearest,
    prompt_scores,
)
from sstc_bench.features.names import chat_resources
from sstc_bench.models.prompts import CHARACTERS_PER_TOKEN, clipped
from sstc_bench.settings import Size
from sstc_bench.training import Statement, with_warning

FRAME_TOKENS, MOST_EXAMPLES = 8, 500


class FewShot(Method):
    """Prompts a generative model with labelled examples, the nearest if not all fit. Needs --set fewshot.model=NAME."""

    name = "fewshot"
    may_abstain = True

    model: str = ""
    """A generative model: a Hub name, a folder or api:NAME."""
    statement: Statement = ABOUT
    """The sentence that the model is to complete. The class's description takes the place of {}."""
    context: Size = 2000
    """About how many tokens of examples a prompt holds. A prompt that overflows loses some."""
    example_tokens: Size = 128
    """About how many tokens of each example are shown."""

    inputs: Inputs | None

    def pretrained_models(self) -> list[str]:
        return [*self.profile.encoders, *filter(None, [self.model])]

    def prepare(self) -> None:
        if not self.model:
            raise UnavailableError("fewshot needs a generative model. Name one with --set fewshot.model=NAME.")
        if judge_kind(self.model, self.profile) not in ("chat", "causal", "seq2seq"):
            raise InputError(
                f"{self.model} writes no answers, so it cannot be shown examples. Name a generative model."
            )
        check_judge(self.model, self.profile)
        check_encoder(self.profile)

    def resources(self) -> dict[str, str]:
        return chat_resources(self.model, self.profile)

    def describe(self) -> dict[str, str]:
        return {"model": with_warning(self.model)}

    def fit(self, task: Task) -> None:
        self._take_examples(task)
        if self.sizes.sum() > self.context:
            self.inputs = Inputs(task)
            self.vectors = self.inputs([task.labeled.texts[row] for row in self.order])

    def _take_examples(self, task: Task) -> None:
        self.adopt(task.profile)
        self.descriptions, self.inputs = task.descriptions, None
        self.order = np.random.default_rng(task.seed).permutation(len(task.labeled))
        texts = [clipped(task.labeled.texts[row], self.example_tokens) for row in self.order]
        self.examples = list(zip(texts, task.labeled.labels[self.order].tolist(), strict=True))
        self.sizes = np.array([len(text) // CHARACTERS_PER_TOKEN + FRAME_TOKENS for text in texts])

    def _prompts(self, texts: Sequence[str]) -> list[Prompt]:
        """Return a prompt for each text, with all the examples or, if they do not fit, its nearest ones, the nearest
        last.
        """
        prompts = make_prompts(texts, self.descriptions, self.statement, self.profile)
        ranked = np.tile(np.arange(min(MOST_EXAMPLES, len(self.examples))), (len(texts), 1))
        if self.inputs:
            ranked = nearest(self.inputs(texts), self.vectors, ranked.shape[1])[1]
        shown = (rows[self.sizes[rows].cumsum() <= self.context][::-1] for rows in ranked)
        examples = (tuple(self.examples[row] for row in rows) for rows in shown)
        return [replace(prompt, examples=own) for prompt, own in zip(prompts, examples, strict=True)]

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        return as_probabilities(prompt_scores(self._prompts(texts), self.model, self.profile))

    def prompts(self, task: Task, texts: Sequence[str]) -> dict[str, list[Prompt]]:
        if not self.model.startswith("api:"):
            return {}
        if any(name.startswith("api:") for name in self.profile.encoders):
            # Finding the nearest examples would itself send requests, so the count uses arbitrary ones.
            self._take_examples(task)
        else:
            self.fit(task)
        return {self.model: self._prompts(texts)}
