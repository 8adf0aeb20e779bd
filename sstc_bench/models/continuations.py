"""Score each of several answers to each of several prompts, by a causal language model's likelihood.

The sequences of a batch are merged into a prefix tree, in which each token attends only to its ancestors. So a shared
prefix, such as the instructions or a prompt before its answers, is computed once.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sstc_bench.models.hardware import to_device

NEW_TOKENS, MOST_READ = 768, 400
"""The limits of one forward pass: tokens beyond its first prompt, and positions at which logits are computed."""
Ids = Sequence[int]


class Tree:
    def __init__(self) -> None:
        self.nodes: dict[tuple[int, int], int] = {}
        """Each node's number, by its parent's number and its token."""
        self.paths: list[tuple[list[int], Ids]] = []
        """For each answer: the nodes that predict its tokens, and those tokens."""
        self.read: set[int] = set()

    def _extend(self, node: int, ids: Ids) -> list[int]:
        return [node := self.nodes.setdefault((node, token), len(self.nodes)) for token in ids]

    def add(self, prompt: Ids, answers: Sequence[Ids]) -> None:
        last = self._extend(-1, prompt)[-1]
        for answer in answers:
            self.paths.append((path := [last, *self._extend(last, answer[:-1])], answer))
            self.read.update(path)

    def run(self, model: Any, is_chain: bool = False) -> list[Tensor]:
        """Return each answer's mean log probability. A tree with no branch needs no mask of its own."""
        ancestors = np.eye(len(self.nodes), dtype=bool)
        for (parent, _), node in self.nodes.items():
            ancestors[node] |= ancestors[parent] if parent >= 0 else False
        read, inputs = sorted(self.read), {"input_ids": torch.tensor([[token for _, token in self.nodes]])}
        if not is_chain:
            inputs["position_ids"] = torch.tensor(ancestors.sum(1) - 1)[None]
            inputs["attention_mask"] = torch.tensor(np.where(ancestors, 0, -1e30), dtype=torch.float32)[None, None]
        on_device = {name: to_device(each) for name, each in inputs.items()}
        logits = model(**on_device, logits_to_keep=to_device(torch.tensor(read)), use_cache=False).logits[0]
        log_p = (logits if len(logits) == len(read) else logits[read]).log_softmax(1)
        return [log_p[np.searchsorted(read, path).tolist(), list(answer)].mean() for path, answer in self.paths]


def one_by_one(model: Any, prompts: Sequence[Ids], answers: Sequence[Ids]) -> Tensor:
    found = []
    for prompt in prompts:
        for answer in answers:
            (tree := Tree()).add(prompt, [answer])
            found += tree.run(model, is_chain=True)
    return torch.stack(found).view(len(prompts), -1)


def in_trees(model: Any, prompts: Sequence[Ids], answers: Sequence[Ids]) -> Tensor:
    """Return [prompts, answers] mean log probabilities of the answers' tokens."""
    found: list[Tensor] = []
    tree, first = Tree(), 0
    for prompt in prompts:
        first = first if tree.nodes else len(prompt)
        tree.add(prompt, answers)
        if len(tree.nodes) - first > NEW_TOKENS or len(tree.read) > MOST_READ or prompt is prompts[-1]:
            found, tree = found + tree.run(model), Tree()
    return torch.stack(found).view(len(prompts), -1)


def takes_trees(model: Any) -> bool:
    """Return whether the model obeys a custom attention mask and positions, which a tree needs.

    Recurrent ones do not.
    """
    prompts, answers = [[1, 2, 3], [1, 4]], [[2, 1, 3], [3, 4]]
    try:
        return torch.allclose(in_trees(model, prompts, answers), one_by_one(model, prompts, answers), atol=1e-3)
    except (RuntimeError, TypeError, ValueError, IndexError):
        return False
