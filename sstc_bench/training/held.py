"""Find the torch modules and parameters among a method's attributes, also inside lists, tuples and dicts."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.models import hardware
from sstc_bench.training.network import Network

Attributes = Mapping[str, Any]
RATES = ("learning_rate", "head_rate", "adapter_rate")
"""The settings that hold a learning rate."""


def _walk(values: Mapping[Any, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, nn.Module | nn.Parameter | torch.optim.Optimizer):
            yield f"{path}{name}", value
        elif isinstance(value, dict | list | tuple | deque) and not _is_table(value):
            yield from _walk(value if isinstance(value, dict) else dict(enumerate(value)), f"{path}{name}.")


def _is_table(container: Any) -> bool:
    """Return whether a container is too long to search at every step, as a vocabulary is."""
    first = next(iter(container.values() if isinstance(container, dict) else container), None)
    return len(container) > 100 and not isinstance(first, nn.Module | nn.Parameter)


def parts(attributes: Attributes) -> dict[str, nn.Module | nn.Parameter]:
    return {name: part for name, part in _walk(attributes) if isinstance(part, nn.Module | nn.Parameter)}


def to_device(attributes: Attributes) -> None:
    for part in parts(attributes).values():
        for tensor in [part] if isinstance(part, nn.Parameter) else [*part.parameters(), *part.buffers()]:
            tensor.data = tensor.data.to(hardware.device())
        for module in part.modules() if isinstance(part, nn.Module) else ():
            if isinstance(module, nn.RNNBase):  # or cuDNN copies its weights into one block at every call
                module.flatten_parameters()


def trainable(attributes: Attributes, by_depth: bool = False) -> dict[tuple[str, int], list[nn.Parameter]]:
    """Group the trainable parameters by the setting that holds their learning rate, and by their depth.

    The depth is 0 unless `by_depth`. Parameters that are in an optimiser of the method's own are left out.
    """
    held = [part for _, part in _walk(attributes)]
    optimizers = [part for part in held if isinstance(part, torch.optim.Optimizer)]
    taken = {weight for each in optimizers for group in each.param_groups for weight in group["params"]}
    rates: dict[nn.Parameter, str] = {}
    for part in held:
        if isinstance(part, nn.Parameter):
            rates.setdefault(part, "head_rate")
        elif isinstance(part, nn.Module):
            for name, weight in part.named_parameters():
                rates.setdefault(weight, part.rate_of(name) if isinstance(part, Network) else "head_rate")
    networks = [part for part in held if by_depth and isinstance(part, Network)]
    depths = {weight: depth for network in networks for weight, depth in network.depths().items()}
    groups: dict[tuple[str, int], list[nn.Parameter]] = {(rate, 0): [] for rate in RATES}
    for weight, rate in rates.items():
        if weight.requires_grad and weight not in taken:
            groups.setdefault((rate, depths.get(weight, 0)), []).append(weight)
    return groups


def tensors(attributes: Attributes) -> dict[str, Tensor]:
    """Return every weight and buffer that training can change, by its path, such as `network.head.0.bias`."""
    found: dict[str, Tensor] = {}
    for path, part in parts(attributes).items():
        if isinstance(part, nn.Parameter):
            found[path] = part
            continue
        fixed = part.pretrained if isinstance(part, Network) else ()
        found |= {f"{path}.{name}": each for name, each in part.state_dict(keep_vars=True).items() if name not in fixed}
    return found


def weights(attributes: Attributes) -> dict[str, np.ndarray]:
    return {path: tensor.detach().cpu().numpy().copy() for path, tensor in tensors(attributes).items()}


def assign(attributes: Attributes, values: Mapping[str, np.ndarray]) -> None:
    """Set the weights. Shapes follow the values, so a table may have been sized by another pool or vocabulary."""
    for path, tensor in tensors(attributes).items():
        if path in values:
            tensor.data = torch.tensor(values[path], device=tensor.device)


@contextmanager
def evaluating(attributes: Attributes) -> Iterator[None]:
    """Turn dropout and gradients off within the block."""
    modules = [part for part in parts(attributes).values() if isinstance(part, nn.Module)]
    modes = {inner: inner.training for module in modules for inner in module.modules()}
    for module in modules:
        module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, training in modes.items():
            module.training = training


def rest(attributes: Attributes) -> None:
    """Put every module in evaluation mode, once training has ended."""
    for part in parts(attributes).values():
        if isinstance(part, nn.Module):
            part.eval()
