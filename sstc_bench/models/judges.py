"""Pretrained models that judge how well a class's description fits a text. Each gives a score in log odds or nats."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from sstc_bench.errors import InputError
from sstc_bench.models import hardware, pretrained
from sstc_bench.models.encoder import by_length
from sstc_bench.models.kinds import LOADERS, entailment_label


class Judge:
    """`statement` is a sentence with `{}` where a description goes. A text is cut to its first `tokens` tokens."""

    def __init__(self, name: str, kind: str, tokens: int) -> None:
        self.name, self.kind, self.tokenizer = name, kind, pretrained.load("AutoTokenizer", name)
        self.model = pretrained.load(LOADERS[kind], name).to(hardware.device()).eval()
        positions = getattr(self.model.config, "max_position_embeddings", 1 << 20)
        self.positions = min(self.tokenizer.model_max_length, positions)
        self.tokens = min(tokens, self.positions // 2)

    @torch.no_grad()
    def scores(self, texts: Sequence[str], descriptions: Sequence[str], statement: str) -> np.ndarray:
        """Return the [texts, classes] scores of the descriptions."""
        judge = {"masked": self._at_mask, "entailment": self._entailed}.get(self.kind, self._as_answer)
        return torch.stack([judge(self._cut(text), descriptions, statement) for text in texts]).cpu().numpy()

    def _ids(self, text: str, special: bool = False) -> list[int]:
        return self.tokenizer(text, add_special_tokens=special)["input_ids"]

    def _cut(self, text: str) -> str:
        text = text.strip()[: 32 * self.tokens]
        ids = self._ids(text)
        return text if len(ids) <= self.tokens else self.tokenizer.decode(ids[: self.tokens])

    def _batch(self, rows: Sequence[list[int]]) -> dict[str, Tensor]:
        if (longest := max(map(len, rows))) > self.positions:
            raise InputError(f"A prompt has {longest} tokens, too many for {self.name}. Shorten the class names.")
        ids = [row + [self.tokenizer.pad_token_id or 0] * (longest - len(row)) for row in rows]
        present = [[1] * len(row) + [0] * (longest - len(row)) for row in rows]
        return {"input_ids": _tensor(ids), "attention_mask": _tensor(present)}

    def _at_mask(self, text: str, descriptions: Sequence[str], statement: str) -> Tensor:
        """Return the mean log probability of a description's tokens, at one mask in its place."""
        ids = self._ids(f"{text} {statement.format(self.tokenizer.mask_token)}", special=True)
        place = max(i for i, token in enumerate(ids) if token == self.tokenizer.mask_token_id)
        log_p = self.model(**self._batch([ids])).logits[0, place].log_softmax(0)
        return torch.stack([log_p[self._ids(f" {each}")].mean() for each in descriptions])

    def _entailed(self, text: str, descriptions: Sequence[str], statement: str) -> Tensor:
        """Return the log odds that the text entails the statement."""
        pairs = [self.tokenizer(text or ".", statement.format(each)) for each in descriptions]
        batches = list(by_length([len(pair["input_ids"]) for pair in pairs]))
        padded = (self.tokenizer.pad([pairs[i] for i in batch], return_tensors="pt") for batch in batches)
        logits = torch.cat([self.model(**inputs.to(hardware.device())).logits for inputs in padded])
        entails = torch.arange(logits.shape[1]) == entailment_label(self.model.config.id2label)
        odds = logits[:, entails][:, 0] - logits[:, ~entails].logsumexp(1)
        return odds[np.argsort(np.concatenate(batches))]

    def _as_answer(self, text: str, descriptions: Sequence[str], statement: str) -> Tensor:
        """Return the mean log probability of a description's tokens, as the answer to a question."""
        question = f"{text}\n\nFill in the blank: {statement.format('____')}\nOptions: {'; '.join(descriptions)}"
        if self.kind == "seq2seq":
            prompt, answers = self._ids(question, special=True), [self._ids(each) for each in descriptions]
        elif self.tokenizer.chat_template:
            chat = [{"role": "user", "content": question}]
            prompt = self._ids(self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))
            answers = [self._ids(each) for each in descriptions]
        else:
            prompt, answers = self._ids(f"{question}\nAnswer:"), [self._ids(f" {each}") for each in descriptions]
        inputs = self._batch([prompt])
        if self.kind == "seq2seq":
            read = self.model.get_encoder()(**inputs)
            logits = [self.model(encoder_outputs=read, labels=_tensor([answer])).logits[0] for answer in answers]
        else:
            runs = (self.model(**self._batch([prompt + a[:-1]]), logits_to_keep=len(a)) for a in answers)
            logits = [run.logits[0, -len(answer) :] for run, answer in zip(runs, answers, strict=True)]
        return -torch.stack([cross_entropy(each, _tensor(a)) for each, a in zip(logits, answers, strict=True)])


def _tensor(values: Any) -> Tensor:
    return hardware.to_device(torch.tensor(values))


@functools.lru_cache(maxsize=1)
def shared_judge(name: str, kind: str, tokens: int, _revision: str) -> Judge:
    return Judge(name, kind, tokens)
