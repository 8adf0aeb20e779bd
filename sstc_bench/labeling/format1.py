"""Turn a saved model of format 1 into format 2, so that it predicts what it did.

`upgrade` rewrites the file and builds no object, so it can come before the trust check. `upgrade_state` follows it.
"""

import io
import json
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench.models import pretrained
from sstc_bench.plugins.sources import OWN_PACKAGES

PART = "sstc_part"
RENAMED_CLASSES = {"Atlas": "NoveltyDetector"}
READER_FIELDS = ("encoder", "max_tokens", "template", "keep", "pooling", "prefix")
STRING = {"__class__": "str", "__module__": "builtins"}


def upgrade(about: dict[str, Any], content: bytes, folders: Sequence[str]) -> tuple[dict[str, Any], bytes]:
    """Return `model.json` and `state.skops` in format 2. The defaults here are what the oldest files left unsaid."""
    profile = {"pooling": "mean", "prefix": "", "beside": []} | about["profile"]
    about = {"precision": "fp32", "method_version": None, "estimate": None, "reliability": None} | about
    about["profile"], about["trained_layers"] = profile["name"], profile["trained_layers"]
    readers = (profile, *profile["beside"])
    about["readers"] = [{key: each[key] for key in READER_FIELDS} | {"conventions": False} for each in readers]
    about["revisions"] = {name: _revision(old, [name, *folders]) for name, old in about.get("revisions", {}).items()}

    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        schema = json.loads(old.read("schema.json"), object_hook=_as_dict_node)
        _rename_key(schema, "atlas", "detector")
        for name in old.namelist():
            new.writestr(name, json.dumps(schema) if name == "schema.json" else old.read(name))
    return about, stream.getvalue()


def _revision(old: str, folders: Sequence[str]) -> str:
    """Return today's digest of a folder that still matches its old one, which counted hidden files."""
    for folder in filter(pretrained.is_local, folders):
        if any(old == pretrained.identity(folder, ignored) for ignored in ((), (".DS_Store", "._", "Thumbs.db"))):
            return pretrained.identity(folder)
    return old


def _as_dict_node(node: dict[str, Any]) -> dict[str, Any]:
    """In skops's schema, replace an object of one of our classes with the dict of its attributes."""
    if node.get("__loader__") != "ObjectNode" or node["__module__"].partition(".")[0] not in OWN_PACKAGES:
        return node
    attributes, name = node["content"], RENAMED_CLASSES.get(node["__class__"], node["__class__"])
    if name == "NoveltyDetector":
        _rename_key(attributes, "telling", "testable")
    attributes["content"][PART] = STRING | {"__loader__": "JsonNode", "content": json.dumps(name), "is_json": True}
    attributes["key_types"]["content"].append(STRING | {"__loader__": "TypeNode"})
    return attributes


def _rename_key(node: dict[str, Any], old: str, new: str) -> None:
    node["content"] = {new if key == old else key: value for key, value in node["content"].items()}


def upgrade_state(state: Any, about: dict[str, Any]) -> None:
    """Change what a method learned, in place. Format 1 had no shared inputs, so each model gets what it read then."""
    if not isinstance(state, dict):
        return
    inputs = {PART: "CentredVectors", "readers": tuple({PART: "Reader", **each} for each in about["readers"])}
    if about["method"] == "protograph":
        state["inputs"] = inputs | {"centre": np.float32(0)}
    if about["method"] == "zeroshot":
        state["is_framed"] = False
    if about["method"] == "chorus":
        ensemble = state["ensemble"]
        views = {PART: "ViewsWithTfidf", "lexicon": ensemble.pop("lexicon"), "spaces": ensemble.pop("spaces")}
        ensemble.update(views=views, lexical=True)
        state["trust"] = np.ones(state["classes"])
    if {"classes", "weights"} <= set(state) and isinstance(state["weights"], dict):  # a neural method
        for weights, owner in ((state["weights"], "network."), (state.get("held", {}), "")):
            _add_linear_heads(weights)
            for path in _frozen_networks(weights):
                values = state.setdefault("values_of_parts", {}).setdefault((owner + path).rstrip("."), {})
                values["inputs"] = inputs | {"centre": weights[f"{path}centre"]}
                _factor_adapter(weights, path)


def _add_linear_heads(weights: dict[str, np.ndarray]) -> None:
    """Give each head the linear layer that it lacked, at zero."""
    for head in [path.removesuffix("0.weight") for path in weights if path.endswith(".0.weight")]:
        if (last := weights.get(f"{head}2.weight")) is not None:
            weights.setdefault(f"{head}weight", np.zeros((len(last), weights[f"{head}0.weight"].shape[-1]), "f"))
            weights.setdefault(f"{head}bias", np.zeros(len(last), "f"))


def _frozen_networks(weights: dict[str, np.ndarray]) -> list[str]:
    networks = [path.removesuffix("centre") for path in weights if path.rpartition(".")[2] == "centre"]
    return [path for path in networks if {f"{path}adapter.weight", f"{path}down.weight"} & set(weights)]


def _factor_adapter(weights: dict[str, np.ndarray], path: str) -> None:
    """Write a square adapter as a gain of 0 and a change of full rank."""
    if (square := weights.get(f"{path}adapter.weight")) is not None:
        factors = {"gain": np.zeros(len(square), "f"), "down.weight": np.eye(len(square), dtype="f")}
        for name, values in (factors | {"up.weight": square, "up.bias": weights[f"{path}adapter.bias"]}).items():
            weights.setdefault(path + name, values)
