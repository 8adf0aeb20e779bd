"""Pretrained models that judge how well a class's description fits a text. Each gives a score in log odds or nats."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from sstc_bench.errors import InputError
from sstc_bench.models import continuations, hardware, pretrained
from sstc_bench.models.encoder import by_length
from sstc_bench.models.kinds import LOADERS, entailment_label
from sstc_bench.models.prompts import Prompt

MOST_POSITIONS, ANSWERS_AT_ONCE = 8192, 32
RELATIVE_POSITIONS = 1024
"""The longest prompt, in tokens, for a model such as T5, whose relative positions set no limit."""


class Judge:
    """Scores class descriptions for texts with a language model.

    The prompts of one call must have the same options and statement. A text is cut to its first `tokens` tokens.
    """

    def __init__(self, name: str, kind: str, tokens: int) -> None:
        self.name, self.kind, self.tokenizer = name, kind, pretrained.load("AutoTokenizer", name)
        self.model = pretrained.load(LOADERS[kind], name).to(hardware.device()).eval()
        positions = getattr(self.model.config, "max_position_embeddings", None)
        stated = min(self.tokenizer.model_max_length, positions or MOST_POSITIONS)
        self.positions = min(stated, MOST_POSITIONS) if positions or kind != "seq2seq" else RELATIVE_POSITIONS
        self.tokens = min(tokens, stated // 2)

    @torch.no_grad()
    def scores(self, prompts: Sequence[Prompt], is_framed: bool = True) -> np.ndarray:
        """Return [prompts, classes + 1]: the descriptions' scores, and then the tokens that were read."""
        prompts = [replace(prompt, text=self._cut(prompt.text)) for prompt in prompts]
        if self.kind in ("masked", "entailment"):
            scores, tokens = (self._at_mask if self.kind == "masked" else self._entailed)(prompts)
        else:
            scores, tokens = self._as_answers(prompts, is_framed)
        return np.column_stack([scores.cpu().numpy(), tokens]).astype(np.float32)

    def _ids(self, text: str, special: bool = False) -> list[int]:
        return self.tokenizer(text, add_special_tokens=special)["input_ids"]

    def _cut(self, text: str) -> str:
        text = text.strip()[: 32 * self.tokens]
        ids = self._ids(text)
        return text if len(ids) <= self.tokens else self.tokenizer.decode(ids[: self.tokens])

    def _batch(self, rows: Sequence[list[int]]) -> dict[str, Tensor]:
        longest = max(map(len, rows))
        ids = [row + [self.tokenizer.pad_token_id or 0] * (longest - len(row)) for row in rows]
        present = [[1] * len(row) + [0] * (longest - len(row)) for row in rows]
        return {"input_ids": _tensor(ids), "attention_mask": _tensor(present)}

    def _too_long(self) -> InputError:
        return InputError(
            f"A prompt has more than the {self.positions} tokens of {self.name}. Shorten the class names."
        )

    def _at_mask(self, prompts: Sequence[Prompt]) -> tuple[Tensor, list[int]]:
        """Return the mean log probability of a description's tokens, at one mask in its place."""
        gap, answers = prompts[0].statement.format(self.tokenizer.mask_token), prompts[0].options
        rows, names = [self._ids(f"{each.text} {gap}", True) for each in prompts], [self._ids(f" {a}") for a in answers]
        if max(map(len, rows)) > self.positions:
            raise self._too_long()
        found = []
        for ids in rows:
            place = max(i for i, token in enumerate(ids) if token == self.tokenizer.mask_token_id)
            log_p = self.model(**self._batch([ids])).logits[0, place].log_softmax(0)
            found.append(torch.stack([log_p[each].mean() for each in names]))
        return torch.stack(found), list(map(len, rows))

    def _entailed(self, prompts: Sequence[Prompt]) -> tuple[Tensor, list[int]]:
        """Return the log odds that the text entails the statement."""
        pairs = [self.tokenizer(p.text or ".", p.statement.format(each)) for p in prompts for each in p.options]
        batches = list(by_length(lengths := [len(pair["input_ids"]) for pair in pairs]))
        padded = (self.tokenizer.pad([pairs[i] for i in batch], return_tensors="pt") for batch in batches)
        logits = torch.cat([self.model(**inputs.to(hardware.device())).logits for inputs in padded])
        entails = torch.arange(logits.shape[1]) == entailment_label(self.model.config.id2label)
        odds = (logits[:, entails][:, 0] - logits[:, ~entails].logsumexp(1))[np.argsort(np.concatenate(batches))]
        return odds.view(len(prompts), -1), np.reshape(lengths, (len(prompts), -1)).sum(1).tolist()

    def _as_answers(self, prompts: Sequence[Prompt], is_framed: bool) -> tuple[Tensor, list[int]]:
        """Return the mean log probability of a description's tokens, as the answer to a question."""
        space = "" if self.kind == "seq2seq" or self.tokenizer.chat_template else " "
        answers = [self._ids(space + each) or self._ids("?") for each in prompts[0].options]
        room = self.positions - max(map(len, answers))
        rows = [self._fitted(each, room) if is_framed else self._question(self._unframed(each)) for each in prompts]
        if self.kind == "seq2seq":
            return self._decoded(rows, answers), list(map(len, rows))
        window = getattr(self.model.config, "sliding_window", None) or self.positions  # a tree's mask has none
        as_trees = self._takes_trees and max(map(len, rows)) + max(map(len, answers)) <= window
        scoring = continuations.in_trees if as_trees else continuations.one_by_one
        return scoring(self.model, rows, answers), list(map(len, rows))

    @functools.cached_property
    def _takes_trees(self) -> bool:
        return continuations.takes_trees(self.model)

    def _question(self, written: str) -> list[int]:
        if self.kind == "seq2seq" or not self.tokenizer.chat_template:
            return self._ids(written, special=self.kind == "seq2seq")
        chat, options = [{"role": "user", "content": written}], {"tokenize": False, "enable_thinking": False}
        return self._ids(self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, **options))

    def _fitted(self, prompt: Prompt, room: int) -> list[int]:
        """Return the prompt's ids, shortened to fit. A list of options that would fill most of it is left out."""
        lists_options = len(self._ids("; ".join(prompt.options))) < 0.75 * room
        while len(ids := self._question(prompt.in_words(lists_options))) > room:
            if not (shorter := prompt.shorter()):
                raise self._too_long()
            prompt = shorter
        return ids

    def _unframed(self, prompt: Prompt) -> str:
        """Write the question that models saved in format 1 were calibrated on."""
        written = f"{prompt.text}\n\nFill in the blank: {prompt.statement.format('____')}\nOptions: "
        is_plain = self.kind == "causal" and not self.tokenizer.chat_template
        return written + "; ".join(prompt.options) + "\nAnswer:" * is_plain

    def _decoded(self, rows: list[list[int]], answers: list[list[int]]) -> Tensor:
        """Encode the prompts in batches, and decode each one's answers in batches."""
        found, longest = {}, max(map(len, answers))
        labels = _tensor([answer + [-100] * (longest - len(answer)) for answer in answers])
        for batch in by_length(list(map(len, rows))):
            states = self.model.get_encoder()(**self._batch([rows[i] for i in batch])).last_hidden_state
            for i, own in zip(batch, states, strict=True):
                parts = labels.split(ANSWERS_AT_ONCE)
                found[i] = torch.cat([self._likelihoods(own[: len(rows[i])], part) for part in parts])
        return torch.stack([found[i] for i in range(len(rows))])

    def _likelihoods(self, states: Tensor, labels: Tensor) -> Tensor:
        logits = self.model(encoder_outputs=(states.expand(len(labels), -1, -1),), labels=labels).logits
        return -cross_entropy(logits.transpose(1, 2), labels, reduction="none").sum(1) / (labels >= 0).sum(1)


def _tensor(values: Any) -> Tensor:
    return hardware.to_device(torch.tensor(values))


@functools.lru_cache(maxsize=1)
def shared_judge(name: str, kind: str, tokens: int, _revision: str) -> Judge:
    return Judge(name, kind, tokens)
