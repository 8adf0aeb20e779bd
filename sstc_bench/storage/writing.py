"""Writes that either finish or leave nothing behind."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` once the block has written it, with the old file's permissions."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if path.is_file():
            partial.touch(0o600)
        yield partial
        with partial.open("rb+") as stream:
            os.fsync(stream.fileno())
        with suppress(OSError):  # there is no old file, or the file system has no permissions
            shutil.copymode(path, partial)
            if hasattr(os, "chown"):
                os.chown(partial, -1, path.stat().st_gid)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
