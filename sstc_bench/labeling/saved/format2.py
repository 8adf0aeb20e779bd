"""Turn a saved model of format 2 into format 3, so that it predicts what it did.

In format 2, a profile's network was an adapter or layers, never both, and held their weights at its top level.
"""

from typing import Any

PARTS = {"adapter": ("gain", "down.", "up."), "layers": ("centre", "stack.")}
"""The two parts of today's network, and how the names of their weights began."""
DERIVED = ("pretrained", "whole", "spherical", "centring_texts")
"""Attributes that followed from the old network's shape."""


def upgrade(about: dict[str, Any]) -> dict[str, Any]:
    """Return `model.json` in format 3, which states the network's shape and how the model was used."""
    layers = about["trained_layers"]
    tokens, share = (0, 0.0) if layers == 0 else (about["readers"][0]["max_tokens"], 1.0)
    shape = {"trained_layers": layers, "trained_tokens": tokens, "layer_share": share, "trained_index": 0}
    unsaid = {"values": about["classes"], "text_column": None, "target_precision": None, "endpoint": ""}
    _keep_conventions(about["readers"])
    return about | {"network": shape} | unsaid


def upgrade_saved(saved: dict[str, Any], about: dict[str, Any]) -> None:
    """Change a method's settings and what it learned, in place."""
    if not isinstance(state := saved["state"], dict):
        return
    _keep_conventions(state)
    if about["method"] == "zeroshot":  # it read the first encoder alone
        saved["settings"]["model"] = saved["settings"].get("model") or about["readers"][0]["encoder"]
        state["calibrations"] = [(state.pop("bias"), state.pop("spread"))]
    if "classes" in state and isinstance(state.get("weights"), dict):
        _move_weights(state)


def _keep_conventions(value: Any) -> None:
    """Have each reader within `value` go on ignoring the settings of a sentence encoder that format 2 ignored."""
    if isinstance(value, dict) and "encoder" in value and value.get("conventions") is True:
        value["conventions"] = "format 2"
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            _keep_conventions(each)


def _move_weights(state: dict[str, Any]) -> None:
    """Move the weights of each of a neural method's profile networks into the part that now holds them."""
    for weights, owner in ((state["weights"], "network."), (state.get("held", {}), "")):
        for path, part in _profile_networks(weights).items():
            for name in [name for name in weights if name.startswith(tuple(path + each for each in PARTS[part]))]:
                weights[f"{path}{part}.{name.removeprefix(path)}"] = weights.pop(name)
            for attribute in DERIVED:
                state.get("values_of_parts", {}).get((owner + path).rstrip("."), {}).pop(attribute, None)


def _profile_networks(weights: dict[str, Any]) -> dict[str, str]:
    """Return the path of each network that has a head and all the weights of one part, with that part's name."""
    paths = [name.removesuffix("head.0.weight") for name in weights if f".{name}".endswith(".head.0.weight")]
    return {
        path: part
        for path in paths
        for part, starts in PARTS.items()
        if all(any(name.startswith(path + start) for name in weights) for start in starts)
    }
