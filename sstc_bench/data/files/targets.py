"""Decide whether a command may write a file. It replaces only what it wrote itself, and nobody has changed since."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from sstc_bench.errors import InputError
from sstc_bench.storage import cache
from sstc_bench.storage.digests import file_digest


def _receipt(path: Path) -> Path:
    """Return the empty file in the cache whose name says that we wrote these contents."""
    return cache.root() / "outputs" / file_digest(path)


def note_written(path: Path) -> None:
    with suppress(OSError):  # with no receipt, the next command asks before it replaces the file
        (receipt := _receipt(path)).parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def check_targets(inputs: Sequence[Any], outputs: Sequence[str | Path | None], force: bool) -> None:
    """Stop unless each output can be written without losing anything. Not even `force` replaces an input."""
    taken = [Path(each).expanduser().resolve() for each in inputs if isinstance(each, str | Path)]
    for given in filter(None, outputs):
        path = Path(given).expanduser().resolve()
        is_linked = path.exists() and any(other.exists() and path.samefile(other) for other in taken)
        if is_linked or any(path.is_relative_to(other) for other in taken):
            raise InputError(f"Writing {given} would overwrite or change a file in use here. Choose another name.")
        if path.exists() and not path.is_file():
            raise InputError(f"{given} is {'a folder' if path.is_dir() else 'no plain file'}. Give a file's name.")
        try:
            tempfile.TemporaryFile(dir=next(folder for folder in path.parents if folder.exists())).close()
        except OSError as error:
            raise InputError(f"Cannot write {given} ({error.strerror}). Choose another place.") from None
        if not force and path.exists() and path.stat().st_size and not _receipt(path).exists():
            raise InputError(
                f"{given} exists, and may hold someone's work: it is not an output of label, or it has been changed "
                "since. Choose another name, or add --force to replace it."
            )
        taken.append(path)
