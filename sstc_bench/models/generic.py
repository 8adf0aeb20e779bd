"""Run a range of layers of any transformers encoder that is not BERT-like, through hooks on its forward pass."""

from contextlib import suppress
from typing import Any, Self

import torch
from torch import Tensor, nn

from sstc_bench.errors import InputError
from sstc_bench.models.states import States


class Skipped(nn.Module):
    """Stands in for a layer whose output is not needed, with that layer's attributes and kind of result."""

    def __init__(self, layer: nn.Module, results: int) -> None:
        super().__init__()
        vars(self).update({name: value for name, value in vars(layer).items() if not name.startswith("_")})
        self.results = results

    def forward(self, states: Tensor, *_: Any, **__: Any) -> Any:
        return (states, *[None] * (self.results - 1)) if self.results else states


class GenericStack(nn.Module):
    """Has the interface of `BertStack`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model.get_encoder() if model.config.is_encoder_decoder else model
        self.pad_id = getattr(model.config, "pad_token_id", None) or 0
        self.dropout = self.attention_dropout = 0.0
        self._results: int | None = None
        """The length of the tuple that a layer returns, or 0 for a tensor. None while no layer may be skipped."""
        depth = getattr(model.config, "num_hidden_layers", None)
        lists = (m for m in self.model.modules() if isinstance(m, nn.ModuleList) and len(m) == depth)
        self._lists = [next(lists, nn.ModuleList())]  # in a list, so that its weights are registered once

    @property
    def layers(self) -> nn.ModuleList:
        return self._lists[0]

    def train(self, mode: bool = True) -> Self:
        """Set the mode, and hand the two rates of dropout to the model's layers."""
        for name, module in self.layers.named_modules():
            if isinstance(module, nn.Dropout):
                on_scores = name.endswith(("self.dropout", "attn_dropout", "attention_dropout"))
                module.p = self.attention_dropout if on_scores else self.dropout
            elif isinstance(getattr(module, "attention_dropout", None), float):
                vars(module)["attention_dropout"] = self.attention_dropout
        return super().train(mode)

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
        skipped = list(self.layers)[:start] if self._results is not None else []
        for index, layer in enumerate(skipped):
            self.layers[index] = Skipped(layer, self._results or 0)
        try:
            return states.holding(self.whole(States(ids, states.lengths)).values)
        except StopIteration:
            return states.holding(states.unpad(seen[0]))
        finally:
            for hook in hooks:
                hook.remove()
            for index, layer in enumerate(skipped):
                self.layers[index] = layer

    @torch.no_grad()
    def check_splits(self, ids: States, depth: int, name: str) -> None:
        """Raise `InputError` unless running the model in two parts, split at `depth`, gives the same result as one
        pass.

        If it can, the layers below are skipped from now on. That is not possible where a layer passes on more than its
        states, as T5's first does.
        """
        if len(self.layers):
            results: list[Any] = []
            with self.layers[0].register_forward_hook(lambda *call: results.append(call[2])):
                expected = self.whole(ids).values
            returned = len(results[0]) if results and isinstance(results[0], tuple) else 0
            for skipping in (returned, None):
                self._results = skipping
                with suppress(AttributeError, IndexError, RuntimeError, TypeError, ValueError):
                    halves = self.run(self.run(self.embed(ids), 0, depth), depth, len(self.layers))
                    if torch.allclose(halves.values, expected, atol=1e-3):
                        return
        raise InputError(f"The layers of {name} cannot be trained one by one. Use it with --profile quick.")
