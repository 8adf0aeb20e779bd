"""The limits on the size of a user's data."""

from collections.abc import Collection
from pathlib import Path

from sstc_bench.errors import InputError

MAX_FILE_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_TEXT_CHARACTERS = 1_000_000
MAX_CLASSES = 1_000


def check_size(size: int, path: Path) -> None:
    """Stop if `size`, the bytes that a file is known to hold so far, is past the limit."""
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is too large: the limit is {MAX_FILE_BYTES / 1e9:g} GB of data, once unpacked. "
            "Keep the labelled rows and a sample of the others."
        )


def check_texts(texts: list[str], source: str) -> None:
    for row, text in enumerate(texts, 1):
        if len(text) > MAX_TEXT_CHARACTERS:
            size = f"{len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}"
            raise InputError(f"Text {row} of {source} has {size}. Shorten it.")


def check_labels(labels: Collection[str], source: str) -> None:
    if (classes := len(labels)) > MAX_CLASSES:
        raise InputError(
            f"{source} has {classes:,} different labels; the limit is {MAX_CLASSES:,}. "
            "Check that --label-column names the classes, or merge some. If a cell joins several, add --separator."
        )
