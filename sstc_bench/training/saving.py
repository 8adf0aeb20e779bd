"""Turn a trained neural method into the arrays and plain values of a saved model, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sstc_bench.features.format1 import CentredVectors
from sstc_bench.features.inputs import Inputs
from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_bench.models import hardware
from sstc_bench.profiles import Profile
from sstc_bench.training import held
from sstc_bench.training.profile_networks import ProfileNetwork

MAIN = "network."


def pack(attributes: Mapping[str, Any], with_values: bool, saved_types: tuple[type | str, ...]) -> dict[str, Any]:
    """Return the weights. `with_values` adds tensors, arrays, plain values, estimators and `saved_types`."""
    weights = held.weights(attributes)
    state: dict[str, Any] = {
        "classes": attributes["network"].classes,
        "weights": {path.removeprefix(MAIN): each for path, each in weights.items() if path.startswith(MAIN)},
    }
    if with_values:
        public = _public(attributes)
        state["held"] = {path: each for path, each in weights.items() if not path.startswith(MAIN)}
        state["tensors"] = {name: each.detach().cpu().numpy() for name, each in public.items() if type(each) is Tensor}
        state["values"] = _plain(public, saved_types)
    parts = held.parts(attributes)
    state["values_of_parts"] = {path: _plain(_public(vars(part)), saved_types) for path, part in parts.items()}
    return state


def _public(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if not name.startswith("_")}


def _plain(attributes: Mapping[str, Any], saved_types: tuple[type | str, ...]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if _is_plain(value, saved_types)}


def _is_plain(value: Any, saved_types: tuple[type | str, ...]) -> bool:
    if isinstance(value, dict | list | tuple | set):
        return all(_is_plain(each, saved_types) for each in (value.values() if isinstance(value, dict) else value))
    kind = type(value)
    return (
        isinstance(value, bool | int | float | str | np.ndarray | np.generic | Inputs | CentredVectors | None)
        or kind.__module__.startswith("sklearn.")
        or bool({kind, f"{kind.__module__}.{kind.__name__}"} & set(saved_types))
    )


def values_of(state: Mapping[str, Any]) -> dict[str, Any]:
    tensors = {name: hardware.to_device(torch.tensor(each)) for name, each in state.get("tensors", {}).items()}
    return state.get("values", {}) | tensors


def restore(attributes: Mapping[str, Any], state: Mapping[str, Any]) -> None:
    held.to_device(attributes)
    weights = {MAIN + name: each for name, each in state["weights"].items()} | state.get("held", {})
    if missing := set(held.tensors(attributes)) - set(weights):
        raise LookupError(f"it has no weights for {min(missing)}")
    held.assign(attributes, weights)
    for path, part in held.parts(attributes).items():  # such as a network's vocabulary
        vars(part).update(state.get("values_of_parts", {}).get(path, {}))
        if isinstance(part, ProfileNetwork) and part.adapter:
            part.inputs.readers = part.profile.readers  # adapted encoders lie elsewhere than when they were saved


def placeholder_task(classes: int, profile: Profile) -> Task:
    """Make the task that `make_network` and `start` get when a saved model is opened, before it fills them."""
    labels = np.arange(4 * classes) % classes
    texts = [f"placeholder text{row} of class{label}" for row, label in enumerate(labels)]
    return Task([f"class{c}" for c in range(classes)], Labeled(texts, labels), Unlabeled(texts), profile=profile)
