"""Load a plug-in file, identify the version of a method's code, and pickle a method for a worker."""

import inspect
import io
import marshal
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from sstc_bench.errors import InputError, describe_error
from sstc_bench.method import Method
from sstc_bench.plugins import sources
from sstc_bench.plugins.sources import OWN_PACKAGES, Source, Sources
from sstc_bench.storage.digests import digest, file_digest


def defined_in(module: ModuleType) -> list[type[Method]]:
    kinds = (each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Method))
    named = (kind for kind in kinds if vars(kind).get("name"))
    return [kind for kind in named if f"{kind.__module__}.".startswith(f"{module.__name__}.")]


def load_plugin(path: Path) -> list[type[Method]]:
    """Run a file and return its methods. It and the user's files that it imports travel to workers with each run."""
    if not path.is_file():
        raise InputError(f"There is no plug-in file {path}. Give the path of a .py file.")
    path, code = path.resolve(), path.read_bytes()
    module = ModuleType(f"sstc_plugin_{path.stem}_{digest(str(path))}".replace(".", "_"))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sources.withdraw()
    sources.serve(_movable(sources.helpers_of(path, path.parent), path.parent))
    before = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True  # a stale .pyc would hide a quick edit
    try:
        exec(compile(code, str(path), "exec"), vars(module))
        # The file may have added to the search path, or imported by names that it worked out.
        helpers = sources.helpers_of(path, path.parent) | _users_files(set(sys.modules) - before, path.parent)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load the plug-in {path.name}: {describe_error(error)}") from error
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = writes_bytecode
    carried = {name: source for name, source in helpers.items() if name not in before}
    sources.adopt(carried)
    for each in [module, *(sys.modules[name] for name in carried if name in sys.modules)]:
        cloudpickle.register_pickle_by_value(each)
    digests = [helpers[name].digest for name in sorted(helpers) if helpers[name].path.is_file()]
    vars(module).update(_sstc_source=digest([Source(path, code).digest, *digests]), _sstc_helpers=carried)
    if not (methods := defined_in(module)):
        raise InputError(f'{path.name} defines no method. Subclass sstc_bench.Method and set name = "mine".')
    return methods


def _movable(helpers: Sources, folder: Path) -> Sources:
    """Return the helpers that can be imported afresh.

    A package from another folder that is already imported is left out, since a second import may break it.
    """
    imported = {name for name in helpers if name.partition(".")[0] in sys.modules}
    return {name: each for name, each in helpers.items() if each.path.is_relative_to(folder) or name not in imported}


def _users_files(names: set[str], folder: Path) -> dict[str, Source]:
    files = {name: Path(vars(sys.modules[name]).get("__file__") or "") for name in names if sys.modules[name]}
    return {
        name: Source(file, file.read_bytes())
        for name, file in files.items()
        if file.suffix == ".py" and file.is_relative_to(folder) and not sources.is_library(file)
        if name.partition(".")[0] not in OWN_PACKAGES
    }


def plugin_file(kind: type) -> str:
    """Return the name of the plug-in file that defines the class, if one does."""
    module = sys.modules.get(kind.__module__)
    return Path(str(module.__file__)).name if module and hasattr(module, "_sstc_source") else ""


def helpers(kind: type) -> Sources:
    """Return the user's own files that a plug-in's method may import while it runs."""
    modules = [sys.modules.get(base.__module__) for base in kind.__mro__]
    return {name: source for module in modules for name, source in getattr(module, "_sstc_helpers", {}).items()}


def code_version(kind: type[Method]) -> str:
    """Return a built-in method's version number. For any other method, hash its source and the files it imports."""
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
    package = sorted(file for folder in getattr(top, "__path__", []) for file in Path(folder).rglob("*.py"))
    try:
        own = Path(inspect.getfile(kind))
        imported = sources.helpers_of(own, package=getattr(module, "__package__", None) or "").values()
        others = sorted({source.path for source in imported if source.path.is_file()} - {own, *package})
        return [kind.__qualname__, *map(file_digest, [*(package or [own]), *others])]
    except (OSError, TypeError):  # typed at a prompt or in a notebook
        return cloudpickle.dumps(kind).hex()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle would drop the file's name, which a failure is reported by
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def pickled(value: Any) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()
