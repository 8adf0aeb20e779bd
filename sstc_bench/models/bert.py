"""The layers of BERT-like encoders, run on unpadded states with the weights that transformers loaded."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sstc_bench.models import hardware
from sstc_bench.models.onnx.engine import Engine
from sstc_bench.models.onnx.layer import SMOOTHED
from sstc_bench.models.states import States

# Where each family keeps: query, key, value, attention output, first norm, expansion, contraction, second norm.
_BERT = "attention.self.query attention.self.key attention.self.value attention.output.dense attention.output.LayerNorm"
_FEED_FORWARD = " intermediate.dense output.dense output.LayerNorm"
PARTS = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _BERT + _FEED_FORWARD),
    "mpnet": "attention.attn.q attention.attn.k attention.attn.v attention.attn.o attention.LayerNorm" + _FEED_FORWARD,
    "distilbert": "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
    "ffn.lin1 ffn.lin2 output_layer_norm",
}
ROW_MULTIPLE = 64  # in bf16, oneDNN compiles a kernel for each shape, so keep the shapes few
SESSION_TOKENS = 1500  # with this many tokens in a batch, int8 saves the time that building its sessions takes
SHORT_ROW = 128  # on rows of fewer tokens, torch's softmax is faster in fp32 than in bf16


def supports(config: Any) -> bool:
    return (
        config.model_type in PARTS
        and getattr(config, "hidden_act", getattr(config, "activation", "gelu")) == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )


def dropout(values: Tensor, rate: float) -> Tensor:
    """Apply dropout. On a CPU the random numbers are the cost, so each 64-bit draw decides four values."""
    if not rate or values.device.type != "cpu":
        return functional.dropout(values, rate)
    bits = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = bits[: values.numel()].view(values.shape).ge_(round(rate * 2**16) - 2**15)
    return values * kept.to(values.dtype).mul_(1 / (1 - rate))


class Dense(nn.Module):
    """A linear layer with an optional GELU. Frozen in bf16 on a CPU, it is one oneDNN call on prepacked weights."""

    def __init__(self, *sources: nn.Linear, gelu: bool = False) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.cat([source.weight.detach() for source in sources]))
        self.bias = nn.Parameter(torch.cat([source.bias.detach() for source in sources]))
        self.gelu = gelu
        self._packed: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.dtype == torch.bfloat16 and x.device.type == "cpu" and hardware.has_bf16_kernels():
            if self._packed is None:
                self._packed = torch.ops.mkldnn._reorder_linear_weight(self.weight, 1024)
            after: tuple[Any, ...] = ("gelu", [], "none") if self.gelu else ("none", [], "")
            return torch.ops.mkldnn._linear_pointwise(x, self._packed, self.bias, *after)
        x = functional.linear(x, self.weight, self.bias)
        return functional.gelu(x) if self.gelu else x

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_packed": None}  # oneDNN's layout cannot be pickled


def attend_unpadded(qkv: Tensor, states: States, bias: Tensor | None, rate: float) -> Tensor:
    """Attend on a CPU: one call per run of equally long texts. `qkv` is [tokens, 3, heads, head width]."""
    runs = [(length, len(list(run))) for length, run in itertools.groupby(states.lengths.tolist())]
    sizes = [length * count for length, count in runs]
    presence = None if states.weights is None else states.weights.log().to(qkv.dtype).split(sizes)
    outputs = []
    for i, ((length, count), part) in enumerate(zip(runs, qkv.split(sizes), strict=True)):
        offsets = [] if bias is None else [bias[:, :, :length, :length]]
        if presence is not None:
            offsets.append(presence[i].view(count, 1, 1, length))
        mixed = _attend(part.unflatten(0, (count, length)).permute(2, 0, 3, 1, 4), offsets, rate)
        outputs.append(mixed.transpose(1, 2).reshape(count * length, -1))
    return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def _attend(qkv: Tensor, offsets: list[Tensor], rate: float) -> Tensor:
    """Attend, adding `offsets` to the scores. torch's fused kernel has no dropout on a CPU, and is slower in bf16."""
    if not rate and qkv.dtype == torch.float32 and not torch.is_grad_enabled():
        query, key, value = qkv.unbind()
        mask = functools.reduce(torch.add, offsets) if offsets else None
        return functional.scaled_dot_product_attention(query, key, value, mask)
    query, key, value = qkv.contiguous().unbind()
    scores = functools.reduce(torch.add, offsets, (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3))
    if scores.shape[-1] < SHORT_ROW and not torch.is_grad_enabled():
        scores = scores.float()
    return dropout(scores.softmax(-1).to(value.dtype), rate) @ value


class Layer(nn.Module):
    def __init__(self, source: nn.Module, config: Any) -> None:
        super().__init__()
        parts: list[Any] = [source.get_submodule(path) for path in PARTS[config.model_type].split()]
        query, key, value, output, self.norm1, expand, contract, self.norm2 = parts
        self.qkv, self.output = Dense(query, key, value), Dense(output)
        self.expand, self.contract = Dense(expand, gelu=True), Dense(contract)
        self.heads = config.num_attention_heads

    def forward(
        self, x: Tensor, states: States, bias: Tensor | None, rate: float, attention_rate: float, only: Sequence[int]
    ) -> Tensor:
        """Apply the layer to unpadded tokens. With `only`, return just the tokens at those positions in each text."""
        tokens = len(states.values)
        qkv = self.qkv(x)[:tokens].unflatten(1, (3, self.heads, -1))
        attended = _round_up(attend_unpadded(qkv, states, None if bias is None else bias.to(qkv.dtype), attention_rate))
        if only:
            x, attended = (_round_up(states.holding(each).at(*only)) for each in (x, attended))
        return self._feed_forward(x, attended, rate)

    def forward_padded(self, x: Tensor, offsets: Tensor, rate: float, attention_rate: float) -> Tensor:
        """Apply the layer to [texts, longest, width], adding `offsets` to the attention scores."""
        qkv = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        offsets = offsets.to(qkv.dtype)
        if self.training:  # the gradients of torch's fused kernels vary from run to run
            attended = _attend(qkv, [offsets], attention_rate)
        else:
            attended = functional.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], offsets)
        return self._feed_forward(x, attended.transpose(1, 2).flatten(2), rate)

    def _feed_forward(self, x: Tensor, attended: Tensor, rate: float) -> Tensor:
        x = self.norm1(dropout(self.output(attended), rate).add_(x))
        return self.norm2(dropout(self.contract(self.expand(x)), rate).add_(x))


def _round_up(x: Tensor) -> Tensor:
    spare = -len(x) % ROW_MULTIPLE if hardware.torch_precision() == "bf16" else 0
    return functional.pad(x, (0, 0, 0, spare)) if spare else x


class BertStack(nn.Module):
    """A BERT-like encoder of which any range of layers can be run by itself."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        encoder = model.transformer if model.config.model_type == "distilbert" else model.encoder
        self.embeddings = model.embeddings
        self.layers = nn.ModuleList(Layer(layer, model.config) for layer in encoder.layer)
        encoder.layer = nn.ModuleList()
        self.relative = encoder if model.config.model_type == "mpnet" else None
        self.pad_id = model.config.pad_token_id or 0
        self.dropout = self.attention_dropout = 0.0
        self.engine = Engine()

    def embed(self, ids: States) -> States:
        return ids.holding(ids.unpad(self.embeddings(input_ids=ids.pad(ids.values, self.pad_id))))

    @torch.no_grad()
    def calibrate(self, ids: States) -> None:
        """Measure the mean and the standard deviation of each channel on these texts, for int8 quantisation."""

        def measure(spread: dict[str, Any], name: str, _: nn.Module, arguments: tuple[Tensor]) -> None:
            x = arguments[0][: len(ids.values)]
            spread[name] = x.mean(0).half().float(), x.std(0).half().float()  # rounded, so that machines agree

        spreads: list[Any] = [{} for _ in self.layers]
        hooks = [
            layer.get_submodule(name).register_forward_pre_hook(functools.partial(measure, spread, name))
            for layer, spread in zip(self.layers, spreads, strict=True)
            for name in SMOOTHED
        ]
        self._run_unpadded(self.embed(ids), 0, len(self.layers), ())
        for hook in hooks:
            hook.remove()
        self.engine.spreads = spreads

    def run(self, states: States, start: int, stop: int, only: tuple[int, ...] = ()) -> States:
        """Apply layers `start` to `stop - 1`. With `only`, the last of them computes those tokens of each text."""
        if start == stop:
            return states
        int8 = hardware.precision() == "int8" and bool(self.engine.spreads)
        if self._engine_serves(states, start, stop, int8):
            drop = functools.partial(dropout, rate=self.dropout) if self.training and self.dropout else None
            layers = list(enumerate(self.layers))[start:stop]
            values = self.engine.run(layers, states, int8, self._position_bias(states), only, drop)
        elif states.values.device.type == "cpu":
            values = self._run_unpadded(states, start, stop, only)
        else:
            values = self._run_padded(states, start, stop, only)
        return States(values, np.full_like(states.lengths, len(only))) if only else states.holding(values)

    def _engine_serves(self, states: States, start: int, stop: int, int8: bool) -> bool:
        """Return whether these layers can run on ONNX Runtime, which has no gradients, and would gain by it."""
        if states.values.device.type != "cpu" or hardware.precision() == "bf16" or states.weights is not None:
            return False
        trains = states.values.requires_grad or any(each.requires_grad for each in self.layers[start:stop].parameters())
        if trains and torch.is_grad_enabled():
            return False
        # During training the weights change, so a session lasts one step. Only int8 in place of fp32 repays building
        # it.
        pays = int8 and hardware.torch_precision() == "fp32" and len(states.values) >= SESSION_TOKENS
        return not self.training or (pays and not self.attention_dropout)

    def _position_bias(self, states: States) -> Tensor | None:
        if self.relative is None:
            return None
        return self.relative.compute_position_bias(states.values.new_empty(1, states.lengths.max()))

    def _dropout_rates(self) -> tuple[float, float]:
        return (self.dropout, self.attention_dropout) if self.training else (0.0, 0.0)

    def _run_unpadded(self, states: States, start: int, stop: int, only: tuple[int, ...]) -> Tensor:
        x, bias = _round_up(states.values), self._position_bias(states)
        for index in range(start, stop):
            x = self.layers[index](x, states, bias, *self._dropout_rates(), only if index == stop - 1 else ())
        return x[: len(states) * len(only) if only else len(states.values)]

    def _run_padded(self, states: States, start: int, stop: int, only: tuple[int, ...]) -> Tensor:
        """Run the layers on a GPU. The batch is padded once for all of them, which saves many small kernels."""
        offsets = states.presence().log()[:, None, None, :]
        if (bias := self._position_bias(states)) is not None:
            offsets = offsets + bias
        x = states.pad(states.values)
        layers: Any = self.layers[start:stop]
        for layer in layers:
            x = layer.forward_padded(x, offsets, *self._dropout_rates())
        states = states.holding(states.unpad(x))
        return states.at(*only) if only else states.values
