"""The file of a saved model: a zip of `model.json` and `state.skops`. Opening it runs no code from it.

An object of one of our classes is stored as a dict of its attributes, with the class's bare name under PART. So no
file depends on where a class lives. Renaming such a class, or an attribute, needs a new format and a migration.
"""

import json
import pydoc
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import skops.io

from sstc_bench.errors import InputError, first_line
from sstc_bench.labeling.drift.novelty import PARTS
from sstc_bench.labeling.saved import format1, format2
from sstc_bench.labeling.saved.format1 import PART
from sstc_bench.labeling.saved.trees import check_trees
from sstc_bench.method import Method
from sstc_bench.plugins.sources import OWN_PACKAGES
from sstc_bench.storage.writing import atomic

FORMAT_VERSION = 3
# Beyond the estimators that skops trusts by itself: parts of estimators, which hold numbers and nothing else.
# A tree's numbers are indices, which `check_trees` looks at.
TRUSTED = (
    "scipy.sparse._csr.csr_matrix",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
)
SHARED_INPUTS = (
    "sstc_bench.features.inputs.Inputs",
    "sstc_bench.features.views.Views",
    "sstc_bench.features.format1.CentredVectors",
    "sstc_bench.features.format1.ViewsWithTfidf",
    "sstc_bench.models.readers.Reader",
)
"""Any method may hold these."""


def _allowed(kind: type[Method]) -> tuple[list[str], dict[str, Any]]:
    """Return the dotted names that skops may build for a model of this method, and our own classes among them."""
    listed = (*kind.saved_types, *PARTS, *SHARED_INPUTS)
    dotted = [each if isinstance(each, str) else f"{each.__module__}.{each.__name__}" for each in listed]
    own = {name.rpartition(".")[2]: pydoc.locate(name) for name in dotted if name.partition(".")[0] in OWN_PACKAGES}
    return [*TRUSTED, *dotted], own


def _flattened(value: Any, own: dict[str, Any]) -> Any:
    if own.get(type(value).__name__) is type(value):
        return {PART: type(value).__name__, **_flattened(vars(value), own)}
    if type(value) is dict:
        return {key: _flattened(each, own) for key, each in value.items()}
    return type(value)(_flattened(each, own) for each in value) if type(value) in (list, tuple) else value


def _rebuilt(value: Any, own: dict[str, Any], path: Path) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_rebuilt(each, own, path) for each in value)
    if type(value) is not dict:
        if type(attributes := getattr(value, "__dict__", None)) is dict:  # a plug-in's object may hold one of ours
            attributes.update(_rebuilt(attributes, own, path))
        return value
    attributes = {key: _rebuilt(each, own, path) for key, each in value.items()}
    if not isinstance(name := attributes.get(PART), str):
        return attributes
    if not own.get(name):
        raise _unsafe(path, name)
    part = object.__new__(own[attributes.pop(PART)])
    vars(part).update(attributes)
    return part


def _unsafe(path: Path, name: str) -> InputError:
    return InputError(f"{path} holds a {name}, which is not safe to load. Train the model again.")


def write_archive(path: Path, method: Method, about: dict[str, Any], parts: dict[str, Any]) -> None:
    trusted, own = _allowed(type(method))
    try:
        saved = {"settings": method.settings, "state": method.get_state(), **parts}
        content = skops.io.dumps(_flattened(saved, own))
        strangers = set(skops.io.get_untrusted_types(data=content)) - set(trusted)
    except Exception as error:  # skops meets a foreign object in many ways
        raise InputError(f"Cannot save {method.name}: {first_line(error)}. Override its get_state.") from error
    if strangers:
        raise InputError(
            f"Cannot save {method.name}: it holds a {min(strangers)}, which would not be safe to load. "
            "List that class in its saved_types, or override get_state and set_state."
        )
    with atomic(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps({"format_version": FORMAT_VERSION, **about}, indent=1))
        archive.writestr("state.skops", content)


def read_archive(path: Path, known: Mapping[str, type[Method]], folders: Sequence[str]) -> tuple[Any, Any]:
    """Return the two files' contents, in today's format. `folders` are the new places of its encoders."""
    with zipfile.ZipFile(path) as archive:
        about, content = json.loads(archive.read("model.json")), archive.read("state.skops")
    if (version := about["format_version"]) > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer sstc-bench. Upgrade to open it.")
    if version == 1:
        about, content = format1.upgrade(about, content, folders)
    if version <= 2:
        about = format2.upgrade(about)
    if about["method"] not in known:
        raise InputError(f"{path} is a model of the method {about['method']!r}. Give its file with --plugin.")
    trusted, own = _allowed(known[about["method"]])
    if strangers := set(skops.io.get_untrusted_types(data=content)) - set(trusted):
        raise _unsafe(path, min(strangers))
    saved = skops.io.loads(content, trusted=trusted)
    if version == 1:
        format1.upgrade_state(saved["state"], about)
    if version <= 2:
        format2.upgrade_saved(saved, about)
    saved = _rebuilt(saved, own, path)
    check_trees(saved)
    return about, saved
