"""Continue an encoder's masked-word pre-training on some texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench import progress
from sstc_bench.errors import InputError
from sstc_bench.models import hardware, pretrained
from sstc_bench.models.kinds import kind_of

BATCH, MASKED, WARMUP = 16, 0.15, 0.1


def hide_words(ids: Tensor, special: Tensor, mask_id: int, vocabulary: int) -> tuple[Tensor, Tensor]:
    """Mask as BERT does: 15% of the tokens are chosen; 80% of those become the mask, and 10% a random token."""
    chosen, fate = (torch.rand(ids.shape) < MASKED) & ~special, torch.rand(ids.shape)
    hidden = torch.where(chosen & (fate < 0.8), mask_id, ids)
    return torch.where(chosen & (fate >= 0.9), torch.randint(vocabulary, ids.shape), hidden), chosen


class Predictor(nn.Module):
    """Predicts the masked tokens. A model that was saved without its head gets a new one, tied to its embeddings."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.has_head = kind_of(name) == "masked"
        self.model = pretrained.load("AutoModelForMaskedLM" if self.has_head else "AutoModel", name)
        self.head = nn.Sequential()
        if not self.has_head:
            width = self.model.get_input_embeddings().weight.shape[1]
            self.head.extend([nn.Linear(self.model.config.hidden_size, width), nn.GELU(), nn.LayerNorm(width)])

    def forward(self, ids: Tensor, present: Tensor, chosen: Tensor) -> Tensor:
        def narrow(_module: Any, _inputs: Any, output: Any) -> None:
            output["last_hidden_state"] = output["last_hidden_state"][chosen][None]

        with self.model.base_model.register_forward_hook(narrow):
            found = self.model(input_ids=ids, attention_mask=present)[0][0]
        return found if self.has_head else self.head(found) @ self.model.get_input_embeddings().weight.T


def pretrain(name: str, texts: Sequence[str], tokens: int, steps: int, rate: float) -> Any:
    """Return the adapted model. It depends only on the arguments, and the caller's random state is left unchanged."""
    tokenizer, random = pretrained.load("AutoTokenizer", name), np.random.default_rng(0)
    if tokenizer.mask_token_id is None:
        raise InputError(f"{name} has no mask token, so it cannot learn masked words. Choose another encoder.")
    options = {"truncation": True, "max_length": min(tokens, tokenizer.model_max_length), "padding": True}
    with hardware.seeded(0), torch.enable_grad(), hardware.repeatable_gradients():
        predictor = Predictor(name).to(hardware.device()).train()
        groups = [{"params": predictor.model.parameters()}, {"params": predictor.head.parameters(), "lr": 1e-3}]
        optimizer = torch.optim.AdamW(groups, rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / (WARMUP * steps + 1), (steps - step) / steps)
        )
        for step in range(steps):
            batch = [texts[row][: 32 * tokens] for row in random.permutation(len(texts))[:BATCH]]
            inputs = tokenizer(batch, **options, return_special_tokens_mask=True, return_tensors="pt")
            ids, special = inputs["input_ids"], inputs["special_tokens_mask"].bool()
            hidden, chosen = hide_words(ids, special, tokenizer.mask_token_id, len(tokenizer))
            if chosen.any():
                with hardware.autocast():
                    logits = predictor(*map(hardware.to_device, (hidden, inputs["attention_mask"], chosen)))
                nn.functional.cross_entropy(logits.float(), hardware.to_device(ids[chosen])).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            progress.report("Learning masked words", step + 1, steps)
    return predictor.model.cpu().eval()
