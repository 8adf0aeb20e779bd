"""Find methods: built in, installed through an entry point, or in a plug-in file."""

import copy
import functools
import importlib
import importlib.metadata
import logging
import pkgutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from sstc_bench.errors import InputError, first_line, unknown
from sstc_bench.method import Method
from sstc_bench.plugins import sources
from sstc_bench.plugins.loading import defined_in, helpers, load_plugin

ENTRY_POINT_GROUP = "sstc_bench.methods"
MethodLike = str | Method | type[Method]
logger = logging.getLogger(__name__)


def discover(plugins: Iterable[str | Path] = ()) -> dict[str, type[Method]]:
    """Return every method by name."""
    found = dict(_installed())
    for plugin in plugins:
        for method in load_plugin(Path(plugin)):
            if method.name in found:
                raise InputError(f"{plugin} defines {method.name!r}, a name that is taken. Give it another `name`.")
            found[method.name] = method
    return found


def from_plugins(known: Mapping[str, type[Method]]) -> list[str]:
    return [name for name in known if name not in _installed()]


def has(name: str, known: Mapping[str, type[Method]]) -> bool:
    return name in known or any(kind.settings_in_name(name) is not None for kind in known.values())


def resolve(name: str, known: Mapping[str, type[Method]]) -> tuple[type[Method], dict[str, Any]]:
    """Return the method of that name, and the settings that the name itself spells out."""
    if name in known:
        return known[name], {}
    for kind in known.values():
        if (settings := kind.settings_in_name(name)) is not None:
            return kind, settings
    families = {kind.listed_as[0] for kind in known.values() if kind.listed_as}
    shown = [*(each for each, kind in known.items() if kind.listed), *families]
    raise unknown("method", name, known, "Your own method needs --plugin FILE.py.", shown)


def check_several_labels(method: Method, data: str) -> None:
    """Stop unless the method can predict several labels per text."""
    if not method.several_labels:
        able = [kind for kind in _installed().values() if kind.several_labels]
        names = sorted({kind.listed_as[0] if kind.listed_as else kind.name for kind in able})
        raise InputError(
            f"{data} has several labels per text, and {method.name} predicts one class. Choose from {', '.join(names)}."
            + " Your own method opts in with several_labels = True." * (method.name not in _installed())
        )


def create(method: MethodLike, known: Mapping[str, type[Method]], settings: Mapping[str, Any]) -> Method:
    """Return a fresh, unfitted method with `settings` on top of those that it has."""
    if isinstance(method, str):
        kind, given = resolve(method, known)
    else:
        kind, given = (type(method), method.given) if isinstance(method, Method) else (method, {})
    if not (isinstance(kind, type) and issubclass(kind, Method) and kind.name):
        raise InputError(f"{method!r} is not a method. Subclass sstc_bench.Method and set its `name`.")
    sources.serve(helpers(kind))
    return kind(**copy.deepcopy({**given, **settings}))


@functools.cache
def _installed() -> dict[str, type[Method]]:
    package = importlib.import_module("sstc_methods")
    modules = [importlib.import_module(f"sstc_methods.{m.name}") for m in pkgutil.iter_modules(package.__path__)]
    found = {method.name: method for module in modules for method in defined_in(module)}
    for entry in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded = entry.load()
            for method in defined_in(loaded) if isinstance(loaded, ModuleType) else [loaded]:
                if found.setdefault(method.name, method) is not method:
                    raise InputError(f"the name {method.name!r} is taken")
        except Exception as error:  # another package's fault must not stop the other methods
            logger.warning("Skipped the method at %s: %s. Repair or uninstall it.", entry.value, first_line(error))
    return found
