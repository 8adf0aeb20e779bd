"""Turn a saved model of format 1 into format 2. It builds no object, so it can come before the trust check."""

import io
import json
import zipfile
from collections.abc import Sequence
from typing import Any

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
    about["readers"] = [{key: each[key] for key in READER_FIELDS} for each in (profile, *profile["beside"])]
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
