"""Turn a class's annotated defaults into typed, validated settings."""

import ast
import functools
import inspect
import itertools
import sys
import textwrap
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import pydantic
from pydantic import Field

from sstc_bench.errors import InputError, unknown

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Defaults = Mapping[str, Mapping[str, Any]]
"""Values of settings, by profile."""


@dataclass(frozen=True)
class Range:
    """The interval in which `tune` searches for a setting's value. It tries whole numbers if both ends are whole.

    Examples:
        >>> from sstc_bench.settings import Range
        >>> search_space = {"rounds": Range(1, 20), "rate": Range(1e-4, 1e-1, log=True)}
        >>> search_space["rounds"]
        Range(low=1, high=20, log=False)
    """

    low: float
    """The least value to try."""
    high: float
    """The greatest value to try."""
    log: bool = False
    """Whether to search on a logarithmic scale, as suits a learning rate."""


SearchSpace = Mapping[str, Range | Sequence[Any]]


@functools.cache
def schema(owner: type) -> type[pydantic.BaseModel]:
    """Build the pydantic model of a class's settings: its public attributes with an annotation and a default."""
    fields: dict[str, Any] = {}
    constants = set()
    for base in reversed(owner.__mro__):
        for key, annotation in inspect.get_annotations(base).items():
            if key.startswith("_") or key not in vars(base) or key in constants:
                continue
            holder = type("Holder", (), {"__annotations__": {key: annotation}})
            scope = getattr(sys.modules.get(base.__module__), "__dict__", {})
            kind = typing.get_type_hints(holder, scope, include_extras=True)[key]
            if typing.get_origin(kind) is ClassVar:
                constants.add(key)
            else:
                fields[key] = (kind, getattr(owner, key))
    config = pydantic.ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False, protected_namespaces=())
    return pydantic.create_model(owner.__name__, __config__=config, **fields)


def names(owner: type) -> list[str]:
    return list(schema(owner).model_fields)


def meanings(owner: type) -> dict[str, str]:
    """Return what each setting means: the string under it, in its class or else in the nearest base that has one."""
    found = {key: text for base in reversed(owner.__mro__) for key, text in _own_meanings(base).items()}
    return {key: found.get(key, "") for key in names(owner)}


@functools.cache
def _own_meanings(owner: type) -> dict[str, str]:
    try:
        body = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0].body  # type: ignore[attr-defined]
    except (OSError, TypeError, SyntaxError):  # it has no source of its own
        return {}
    found = {}
    for pair in itertools.pairwise(body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(value=ast.Constant(value=str(text))):
                found[key] = " ".join(text.split())
    return found


def validate(owner: type, name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return every setting of `owner`: the given values, parsed and checked, and defaults for the rest."""
    model = schema(owner)
    for key in values:
        if key not in model.model_fields:
            raise unknown(f"setting of {name}", key, model.model_fields)
    try:
        return dict(model(**values))
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"{name}.{key} cannot be {values.get(key)!r}. {reason}.") from None


def recordable(value: Any) -> Any:
    """Return a setting as JSON. An object, such as an estimator, becomes its repr and a digest of its contents."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [recordable(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): recordable(item) for key, item in value.items()}
    from dask.base import tokenize

    shown = " ".join(repr(value).split())
    return f"{type(value).__name__ if ' at 0x' in shown else shown} #{tokenize(value)[:12]}"
