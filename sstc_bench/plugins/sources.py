"""Find the user's own files that a method imports, take a snapshot of them, and import from that snapshot.

A run's ID is made from the snapshot, and the run imports the same snapshot on any machine.
"""

import ast
import functools
import hashlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

OWN_PACKAGES = ("sstc_bench", "sstc_methods")


@dataclass(frozen=True)
class Source:
    path: Path
    """A file, or the folder of a package that has no __init__.py."""
    code: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.code).hexdigest()


Sources = Mapping[str, Source]
"""The source of each module, by its dotted name."""


def is_library(path: Path) -> bool:
    """Return whether a file is installed or part of Python, as against written by the user."""
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(installed) or path.is_relative_to(sysconfig.get_path("stdlib"))


def helpers_of(path: Path, folder: Path | None = None, package: str = "") -> dict[str, Source]:
    """Return the user's files that this one imports, anywhere in it, directly or not. `folder` is searched first."""
    importlib.machinery.PathFinder.invalidate_caches()
    found: dict[str, Source] = {}
    waiting = [(package, path.read_bytes())]
    while waiting:
        for imported in _imports(*waiting.pop()):
            for name, place in _places(imported, folder):
                if name not in found:
                    found[name] = Source(place, place.read_bytes() if place.is_file() else b"")
                    waiting.append((name if place.name == "__init__.py" else name.rpartition(".")[0], found[name].code))
    return found


@functools.lru_cache(maxsize=512)
def _imports(package: str, code: bytes) -> list[str]:
    """Return dotted names that may be modules. A file that does not parse fails when it is imported, not here."""
    names = []
    try:
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{base}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
                names += [str(first.value) for first in node.args[:1] if isinstance(first, ast.Constant)]
    except (SyntaxError, ValueError, ImportError):
        pass
    return names


def _places(name: str, folder: Path | None) -> Iterator[tuple[str, Path]]:
    """Yield the user's file for each leading part of a dotted name."""
    top, *rest = name.split(".")
    if not top or top in OWN_PACKAGES or top in sys.stdlib_module_names or top == "__main__":
        return
    spec = importlib.machinery.PathFinder.find_spec(top, [str(folder), *sys.path] if folder else sys.path)
    if spec is None and top not in sys.modules and top not in _served:
        spec = importlib.util.find_spec(top)  # an editable install has a finder of its own
    if spec is None and (file := getattr(sys.modules.get(top), "__file__", None)) and top not in _served:
        spec = importlib.util.spec_from_file_location(top, file)
    if spec is None:
        return
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), "")).absolute()
    if is_library(place) or not (place.is_dir() or place.suffix == ".py"):
        return
    yield top, place
    for part in rest:
        if not (place.is_dir() or place.name == "__init__.py"):
            return
        inside = place if place.is_dir() else place.parent
        options = (inside / part / "__init__.py", inside / f"{part}.py", inside / part)
        if not (existing := [option for option in options if option.exists()]):
            return
        top, place = f"{top}.{part}", existing[0]
        yield top, place


class _Snapshot(importlib.abc.SourceLoader):
    """Imports the served sources from memory, so neither a later edit nor stale bytecode can get in."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> Any:
        if name not in _served:
            return None
        place = _served[name].path
        if place.suffix == ".py":
            return importlib.util.spec_from_file_location(name, place, loader=self)
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(place)]
        return spec

    def get_filename(self, name: str) -> str:
        return str(_served[name].path)

    def get_data(self, path: str) -> bytes:
        served = [source.code for source in _served.values() if str(source.path) == path]
        return served[0] if served else Path(path).read_bytes()


_served: dict[str, Source] = {}
_finder = _Snapshot()


def serve(sources: Sources) -> None:
    """Make imports of these names give these sources from now on.

    If any differs from what was served before, all are imported again, since one may hold parts of another.
    """
    if any(_served.get(name) != source for name, source in sources.items()):
        for name in sources:
            sys.modules.pop(name, None)
    adopt(sources)


def adopt(sources: Sources) -> None:
    """Serve sources that have just been imported, without importing them again."""
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _served.update(sources)


def withdraw() -> None:
    """Forget the snapshot, so that imports read the files on disk again."""
    for name in _served:
        sys.modules.pop(name, None)
    _served.clear()
