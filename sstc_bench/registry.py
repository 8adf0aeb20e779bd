"""Find methods: built in, installed through an entry point, or in a plug-in file."""

import copy
import functools
import importlib
import importlib.metadata
import inspect
import logging
import pkgutil
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from sstc_bench.errors import InputError, first_line, unknown
from sstc_bench.method import Method
from sstc_bench.storage import digest, file_digest

ENTRY_POINT_GROUP = "sstc_bench.methods"
OWN_PACKAGES = ("sstc_bench", "sstc_methods")
MethodLike = str | Method | type[Method]
logger = logging.getLogger(__name__)


def discover(plugins: Iterable[str | Path] = ()) -> dict[str, type[Method]]:
    """Every method by name."""
    found = dict(_installed())
    for plugin in plugins:
        for method in load_plugin(Path(plugin)):
            if method.name in found:
                raise InputError(f"{plugin} defines {method.name!r}, a name that is taken. Give it another `name`.")
            found[method.name] = method
    return found


def from_plugins(known: Mapping[str, type[Method]]) -> list[str]:
    return [name for name in known if name not in _installed()]


def create(method: MethodLike, known: Mapping[str, type[Method]], settings: Mapping[str, Any]) -> Method:
    """A fresh, unfitted method with `settings` on top of those that it has."""
    if isinstance(method, str):
        if method not in known:
            hint = "Your own method needs --plugin FILE.py."
            listed = [name for name in known if known[name].listed or "+" in method]
            raise unknown("method", method, listed, hint)
        method = known[method]
    kind, given = (type(method), method.given) if isinstance(method, Method) else (method, {})
    if not (isinstance(kind, type) and issubclass(kind, Method) and kind.name):
        raise InputError(f"{method!r} is not a method. Subclass sstc_bench.Method and set its `name`.")
    return kind(**copy.deepcopy({**given, **settings}))


def _defined_in(module: ModuleType) -> list[type[Method]]:
    return [
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Method) and vars(value).get("name")
        if f"{value.__module__}.".startswith(f"{module.__name__}.")
    ]


@functools.cache
def _installed() -> dict[str, type[Method]]:
    package = importlib.import_module("sstc_methods")
    modules = [importlib.import_module(f"sstc_methods.{m.name}") for m in pkgutil.iter_modules(package.__path__)]
    found = {method.name: method for module in modules for method in _defined_in(module)}
    for entry in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        try:
            loaded = entry.load()
            for method in _defined_in(loaded) if isinstance(loaded, ModuleType) else [loaded]:
                if found.setdefault(method.name, method) is not method:
                    raise InputError(f"the name {method.name!r} is taken")
        except Exception as error:  # another package's fault must not stop the other methods
            logger.warning("Skipped the method at %s: %s. Repair or uninstall it.", entry.value, first_line(error))
    return found


def load_plugin(path: Path) -> list[type[Method]]:
    """Run a file and return its methods. It and the neighbours that it imports travel to workers by value."""
    if not path.is_file():
        raise InputError(f"There is no plug-in file {path}. Give the path of a .py file.")
    path, before = path.resolve(), set(sys.modules)
    module = ModuleType(f"sstc_plugin_{path.stem}_{digest(str(path))}".replace(".", "_"))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(path.parent))
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # a stale .pyc would hide a quick edit
    try:
        for name in _neighbours.pop(path, []):
            sys.modules.pop(name, None)
            before.discard(name)
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load the plug-in {path.name}: {describe_error(error)}") from error
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = writes_bytecode
    _neighbours[path] = sorted(n for n in set(sys.modules) - before if _is_neighbour(n, path.parent))
    modules = [module, *(sys.modules[name] for name in _neighbours[path])]
    for each in modules:
        cloudpickle.register_pickle_by_value(each)
    vars(module)["_sstc_source"] = digest([file_digest(Path(str(each.__file__))) for each in modules])
    if not (methods := _defined_in(module)):
        raise InputError(f'{path.name} defines no method. Subclass sstc_bench.Method and set name = "mine".')
    return methods


_neighbours: dict[Path, list[str]] = {}


def _is_neighbour(name: str, folder: Path) -> bool:
    file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
    if not file or top in OWN_PACKAGES:
        return False
    return Path(file) == folder / f"{top}.py" or Path(file).is_relative_to(folder / top)


def code_version(kind: type[Method]) -> str:
    """A built-in method's version number, or a digest of the source of anyone else's."""
    foreign = [base for base in kind.__mro__ if issubclass(base, Method) and not _is_own(base)]
    if not foreign:
        return str(kind.version)
    return digest([vars(base).get("version") for base in kind.__mro__], [_source(base) for base in foreign])


def _is_own(kind: type) -> bool:
    return kind.__module__.partition(".")[0] in OWN_PACKAGES


def _source(kind: type) -> object:
    module = sys.modules.get(kind.__module__)
    if source := getattr(module, "_sstc_source", None):
        return source
    top = sys.modules.get(kind.__module__.partition(".")[0])
    files = sorted(file for folder in getattr(top, "__path__", []) for file in Path(folder).rglob("*.py"))
    try:
        return [kind.__qualname__, *map(file_digest, files or [Path(inspect.getfile(kind))])]
    except (OSError, TypeError):  # typed at a prompt or in a notebook
        return cloudpickle.dumps(kind).hex()


def describe_error(error: BaseException) -> str:
    """One line: the error, and the deepest line of the method's own code that led to it."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} ({error.filename}, line {error.lineno})"
    frames = traceback.extract_tb(error.__traceback__)
    harness, library = str(Path(__file__).parent), ("site-packages", "dist-packages", sys.base_prefix + "/lib", "<")
    outside = [frame for frame in frames if not frame.filename.startswith(harness)]
    own = [frame for frame in outside if not any(part in frame.filename for part in library)] or outside[:1]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {first_line(error)}{place}"
