"""Any other transformers encoder, entered and left at a layer through its own forward pass."""

from typing import Any

import torch
from torch import Tensor, nn

from sstc_bench.errors import InputError
from sstc_bench.text.states import States


class GenericStack(nn.Module):
    """Has the interface of `BertStack`. Dropout stays as the model's configuration has it."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model
        self.pad_id = getattr(model.config, "pad_token_id", None) or 0
        self.dropout = self.attention_dropout = 0.0
        depth = getattr(model.config, "num_hidden_layers", None)
        lists = (m for m in self.model.modules() if isinstance(m, nn.ModuleList) and len(m) == depth)
        self._lists = [next(lists, nn.ModuleList())]  # in a list, so that its weights are registered once

    @property
    def layers(self) -> nn.ModuleList:
        return self._lists[0]

    def embed(self, ids: States) -> States:
        return self._forward(ids, 0, 0)

    def whole(self, ids: States) -> States:
        padded = self.model(input_ids=ids.pad(ids.values, self.pad_id), attention_mask=ids.presence().long())
        return ids.holding(ids.unpad(padded.last_hidden_state))

    def run(self, states: States, start: int, stop: int) -> States:
        return states if start == stop else self._forward(states, start, stop)

    def _forward(self, states: States, start: int, stop: int) -> States:
        """Run the model, replacing the input of layer `start` with `states` and leaving before layer `stop`."""
        given = states.values.is_floating_point()
        seen: list[Tensor] = []

        def enter(_: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
            return (states.pad(states.values).to(arguments[0].dtype), *arguments[1:])

        def leave(_: nn.Module, arguments: tuple[Any, ...]) -> None:
            seen.append(arguments[0])
            raise StopIteration

        hooks = [self.layers[start].register_forward_pre_hook(enter)] if given else []
        hooks += [layer.register_forward_pre_hook(leave) for layer in list(self.layers)[stop : stop + 1]]
        ids = torch.full_like(states.values[:, 0], self.pad_id + 1, dtype=torch.long) if given else states.values
        try:
            return states.holding(self.whole(States(ids, states.lengths)).values)
        except StopIteration:
            return states.holding(states.unpad(seen[0]))
        finally:
            for hook in hooks:
                hook.remove()

    @torch.no_grad()
    def check_splits(self, ids: States, depth: int, name: str) -> None:
        """Stop unless leaving the model at `depth` and entering it again changes nothing."""
        try:
            halves = self.run(self.run(self.embed(ids), 0, depth), depth, len(self.layers))
            splits = len(self.layers) > 0 and torch.allclose(halves.values, self.whole(ids).values, atol=1e-3)
        except (IndexError, RuntimeError, TypeError):
            splits = False
        if not splits:
            raise InputError(f"The layers of {name} cannot be trained one by one. Use it with --profile quick.")
