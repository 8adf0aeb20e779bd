"""One BERT-like layer as an ONNX graph, in fp32 or with int8 matrix products.

In int8 each token has a scale of its own, so its result does not depend on the other texts in a batch. A few channels
of a transformer's states are far larger than the rest, and would leave the others too few levels. So the inputs of the
first and third products are centred and rescaled per channel, and the weights compensate (SmoothQuant: Xiao et al.,
ICML 2023).
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

HEADER = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>'
WEIGHT_STEPS = 63  # seven bits: with eight, AVX2's sums of two products overflow
GELU_FLOOR = 0.17  # the most that a GELU's output falls below zero
SMOOTHED = ("qkv", "expand")
Spread = Mapping[str, tuple[Tensor, Tensor]]
"""The mean and the standard deviation of each channel that enters the SMOOTHED products."""


class LayerGraph:
    """Builds the ONNX graph of one layer.

    Its inputs are `x` [tokens, width] and the batch's `shape`. Optional inputs are a `bias` on the attention scores,
    the `rows` to keep after attention, and two dropout masks.
    """

    def __init__(self, layer: Any, spread: Spread | None, bias: bool, rows: bool, dropout: bool) -> None:
        self.layer, self.spread = layer, spread
        self.inputs = ["float[tokens, width] x", "int64[3] shape"]
        self.nodes: list[str] = []
        self.constants: dict[str, np.ndarray] = {}

        attended, x = self._attention(self._dense("qkv", "x"), bias), "x"
        if rows:
            self.inputs.append("int64[kept] rows")
            attended, x = self._apply("Gather", attended, "rows"), self._apply("Gather", x, "rows")
        x = self._add_and_norm(self._dense("output", attended), x, layer.norm1, "mask1" if dropout else None)
        if spread is None:
            hidden = self._apply("Gelu", self._dense("expand", x))
        else:  # GELU's tanh form is faster, and far closer to it than int8's rounding
            hidden = self._apply("com.microsoft.FastGelu", *self._product("expand", x))
        self.output = self._add_and_norm(self._dense("contract", hidden), x, layer.norm2, "mask2" if dropout else None)

    def serialized(self) -> bytes:
        from onnx import numpy_helper, parser

        signature = f"layer ({', '.join(self.inputs)}) => (float[kept, width] {self.output})"
        model = parser.parse_model("\n".join([HEADER, signature, "{", *self.nodes, "}"]))
        model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in self.constants.items())
        return model.SerializeToString()

    def _apply(self, operator: str, *operands: Any) -> str:
        """Add a node. An operand is the name of a value, or a constant."""
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"value{len(self.nodes)}"
        self.nodes.append(f"{result} = {operator}({', '.join(names)})")
        return result

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = value.detach().contiguous().numpy() if isinstance(value, Tensor) else np.asarray(value)
        return name

    def _attention(self, qkv: str, bias: bool) -> str:
        heads, width = self.layer.heads, len(self.layer.output.bias)
        by_head = self._apply("Reshape", self._apply("Reshape", qkv, "shape"), [0, 0, 3 * heads, width // heads])
        by_head = self._apply("Transpose<perm=[0, 2, 1, 3]>", by_head)
        self.nodes.append(f"query, key, value = Split<axis=1, num_outputs=3>({by_head})")
        scale = (width // heads) ** -0.5
        scores = self._apply(f"com.microsoft.FusedMatMul<transB=1, alpha={scale:.9f}>", "query", "key")
        if bias:
            self.inputs.append("float[1, heads, length, length] bias")
            scores = self._apply("Add", scores, "bias")
        mixed = self._apply("MatMul", self._apply("Softmax", scores), "value")
        return self._apply("Reshape", self._apply("Transpose<perm=[0, 2, 1, 3]>", mixed), [-1, width])

    def _add_and_norm(self, change: str, x: str, norm: Any, mask: str | None) -> str:
        if mask:
            self.inputs.append(f"float[kept, width] {mask}")
            change = self._apply("Mul", change, mask)
        total = self._apply("Add", change, x)
        return self._apply(f"LayerNormalization<epsilon={norm.eps:.15f}>", total, norm.weight, norm.bias)

    def _dense(self, name: str, x: str) -> str:
        return self._apply("Add", *self._product(name, x))

    def _product(self, name: str, x: str) -> tuple[str, Tensor]:
        """Return a linear layer's product, and the bias that is still to be added."""
        dense = getattr(self.layer, name)
        weight, bias = dense.weight.detach(), dense.bias.detach()
        if self.spread is None:
            return self._apply("MatMul", x, weight.T), bias
        if name in SMOOTHED:
            mean, deviation = self.spread[name]
            # the added terms guard a channel that varies little on the probe texts only
            deviation = deviation + 0.25 * deviation.median() + 1e-6
            scale = (deviation / weight.square().mean(0).sqrt().clamp(min=1e-6)).sqrt()
            x = self._apply("Mul", self._apply("Sub", x, mean), 1 / scale)
            weight, bias = weight * scale, bias + weight @ mean
        return self._integer_product(x, weight, after_gelu=name == "contract"), bias

    def _integer_product(self, x: str, weight: Tensor, after_gelu: bool) -> str:
        weight_step = weight.abs().amax(1).clamp(min=1e-9) / WEIGHT_STEPS
        integers = (weight / weight_step[:, None]).round_().to(torch.int8).T
        peak = self._apply("ReduceMax<keepdims=0>", x if after_gelu else self._apply("Abs", x), [1])
        peak = self._apply("Max", peak, np.float32(GELU_FLOOR if after_gelu else 1e-9))
        step, zero = self._apply("Mul", peak, np.float32(1 / 127)), np.uint8(128)
        zeros = self._apply("Expand", zero, self._apply("Shape", step))
        quantized = self._apply("QuantizeLinear<axis=0>", x, step, zeros)
        operands = quantized, integers, np.float32(1), weight_step, zero
        product = self._apply("com.microsoft.MatMulIntegerToFloat", *operands)
        return self._apply("Mul", product, self._apply("Unsqueeze", step, [1]))
