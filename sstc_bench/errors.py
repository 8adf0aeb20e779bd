"""Errors that users can act on."""

import difflib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """Raised for bad input, with a message that names the cause and the remedy.

    The command line prints the message and exits with status 2.

    Examples:
        >>> import sstc_bench
        >>> try:
        ...     sstc_bench.load_dataset("missing.csv")
        ... except sstc_bench.InputError as error:
        ...     print(error)
        There is no file or folder missing.csv...
    """


class UnavailableError(InputError):
    """A data set, model or optional package is not available. A study marks its cells "not run" and goes on."""


class TooFewError(InputError):
    """The data has too few texts for the split that was asked for."""


class NeedsLabelsError(TooFewError):
    """A method that learns from labels was given a budget of none."""


class ContractError(Exception):
    """A method returned something other than class probabilities."""


class MethodError(RuntimeError):
    """A method failed outside a benchmark run, as in `label`. The command line exits with status 1."""


def unknown(kind: str, name: str, valid: Iterable[str], hint: str = "", shown: Iterable[str] = ()) -> InputError:
    """Make the error for an unknown name, suggesting the closest valid ones.

    The message lists all the `valid` names, or only those in `shown` if that is given.
    """
    names = sorted(valid)
    nearest = difflib.get_close_matches(name.lower(), names, n=3, cutoff=0.6)
    guess = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    listed = ", ".join(sorted(shown) or names) or "none"
    return InputError(f"Unknown {kind} {name!r}.{guess} Valid: {listed}. {hint}".strip())


def require(module: str, extra: str, purpose: str) -> None:
    """Raise `UnavailableError` unless an optional package is installed. The package is not imported."""
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:  # a plain folder of that name has a spec, but no origin
        raise UnavailableError(f'{purpose} needs {module}. In the sstc-bench folder, run: pip install ".[{extra}]"')


def first_line(error: BaseException) -> str:
    """Return a library's error, short enough to quote in a message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300].rstrip(".")


def describe_error(error: BaseException) -> str:
    """Describe an error in one line, with the deepest line of the method's own code that led to it."""
    if isinstance(error, SyntaxError):
        return f"SyntaxError: {error.msg} ({error.filename}, line {error.lineno})"
    frames = traceback.extract_tb(error.__traceback__)
    harness = f"{Path(__file__).parent}{os.sep}"
    library = ("site-packages", "dist-packages", sys.base_prefix + "/lib", "<")
    outside = [frame for frame in frames if not frame.filename.startswith(harness)]
    own = [frame for frame in outside if not any(part in frame.filename for part in library)] or outside[:1]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {first_line(error)}{place}"
