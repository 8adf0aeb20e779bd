"""Run BERT-like layers without gradients on ONNX Runtime. docs/performance.md has the speed and the accuracy."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sstc_bench.models.onnx.layer import LayerGraph, Spread
from sstc_bench.models.states import States

BATCH_TOKENS = 512  # so that a batch's activations stay in the processor's cache
SAMPLED_EVERY = 997


def _fingerprint(layer: torch.nn.Module) -> bytes:
    """Return a sample of a layer's weights, to detect that it has trained. torch's version counters miss optimisers'
    writes.
    """
    return torch.cat([weight.detach().view(-1)[::SAMPLED_EVERY] for weight in layer.parameters()]).numpy().tobytes()


def _equal_lengths(lengths: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield (texts, length) for batches of consecutive texts that need no padding."""
    for length, run in itertools.groupby(lengths.tolist()):
        count, most = len(list(run)), max(1, BATCH_TOKENS // length)
        for done in range(0, count, most):
            yield min(most, count - done), length


class Engine:
    """A session for each layer, built again whenever the layer's weights have changed."""

    def __init__(self) -> None:
        self.spreads: list[Spread] = []
        """Each layer's channel statistics, from `BertStack.calibrate`. Without them, int8 is not used."""
        self._sessions: dict[tuple[Any, ...], tuple[bytes, Any]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"spreads": self.spreads, "_sessions": {}}

    def run(
        self,
        layers: Sequence[tuple[int, torch.nn.Module]],
        states: States,
        int8: bool,
        bias: Tensor | None,
        only: tuple[int, ...],
        drop: Callable[[Tensor], Tensor] | None,
    ) -> Tensor:
        """Apply the numbered `layers`. With `only`, the last computes those tokens of each text. `drop` is dropout."""
        shapes = list(_equal_lengths(states.lengths))
        batches = [part.numpy() for part in states.values.detach().float().split([n * length for n, length in shapes])]
        biases = {}
        if bias is not None:
            biases = {length: bias[:, :, :length, :length].detach().contiguous().numpy() for _, length in shapes}
        for index, layer in layers:
            narrows = bool(only) and index == layers[-1][0]
            session = self._session(index, layer, int8, bias=bool(biases), rows=narrows, dropout=drop is not None)
            for i, (count, length) in enumerate(shapes):
                inputs = {"x": batches[i], "shape": np.array([count, length, -1], np.int64)}
                if biases:
                    inputs["bias"] = biases[length]
                if narrows:
                    starts = np.arange(count, dtype=np.int64)[:, None] * length
                    inputs["rows"] = (starts + np.array(only) % length).ravel()
                if drop:
                    kept = count * (len(only) if narrows else length)
                    inputs["mask1"], inputs["mask2"] = drop(torch.ones(2, kept, batches[i].shape[1])).numpy()
                (batches[i],) = session.run(None, inputs)
        return torch.from_numpy(np.concatenate(batches))

    def _session(self, index: int, layer: torch.nn.Module, int8: bool, **inputs: bool) -> Any:
        import onnxruntime

        key, fingerprint = (index, int8, torch.get_num_threads(), *inputs.values()), _fingerprint(layer)
        if self._sessions.get(key, (None,))[0] != fingerprint:
            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
            options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # each layer would keep its own memory
            options.add_session_config_entry("session.force_spinning_stop", "1")  # the next layer needs the cores
            # The graph is written as it should run. The optimiser's fused SkipLayerNormalization is five times slower.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            graph = LayerGraph(layer, self.spreads[index] if int8 else None, **inputs).serialized()
            self._sessions[key] = fingerprint, onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        return self._sessions[key][1]
