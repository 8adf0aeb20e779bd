"""A user's file as text."""

from pathlib import Path

import charset_normalizer

from sstc_bench.errors import InputError


def read_text(path: Path) -> str:
    match = charset_normalizer.from_bytes(
        path.read_bytes(), threshold=1.0, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")
