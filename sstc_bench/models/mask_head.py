"""A masked language model's own head, applied to mask states that are cached already."""

import functools
from typing import Any

import numpy as np
import torch

from sstc_bench.models import pretrained


class MaskHead:
    """Scores descriptions: the mean logit of the first piece of each of their words."""

    def __init__(self, name: str, descriptions: tuple[str, ...]) -> None:
        tokenizer = pretrained.load("AutoTokenizer", name)
        self.model = pretrained.load("AutoModelForMaskedLM", name).eval()
        self.mask_id = tokenizer.mask_token_id
        decoder = self.model.get_output_embeddings()
        shares = torch.zeros(len(descriptions), len(decoder.weight))
        for row, description in enumerate(descriptions):
            words = tokenizer([f" {word}" for word in description.split() or "?"], add_special_tokens=False)
            firsts = [pieces[0] for pieces in words["input_ids"] if pieces]
            shares[row, firsts] = 1 / max(1, len(set(firsts)))
        # In place of a logit for each token of the vocabulary, one for each description.
        decoder.weight = torch.nn.Parameter(shares @ decoder.weight.detach())
        if decoder.bias is not None:
            decoder.bias = torch.nn.Parameter(shares @ decoder.bias.detach())

    @torch.no_grad()
    def scores(self, states: np.ndarray) -> np.ndarray:
        """Score [texts, masks, width] states. Heads differ by family, so the states replace the encoder's output."""

        def replace(_module: Any, _inputs: Any, output: Any) -> None:
            output["last_hidden_state"] = torch.tensor(states)

        with self.model.base_model.register_forward_hook(replace):
            return self.model(input_ids=torch.tensor([[self.mask_id]])).logits.numpy()


@functools.lru_cache(maxsize=1)
def shared_head(name: str, descriptions: tuple[str, ...], _revision: str) -> MaskHead:
    return MaskHead(name, descriptions)
