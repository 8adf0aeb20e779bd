"""A user's file as text."""

from pathlib import Path

from sstc_bench.errors import InputError


def read_text(path: Path) -> str:
    """Decode a file by its byte-order mark; else as UTF-8 if it is valid; else as Windows-1252."""
    from bs4.dammit import UnicodeDammit

    read = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"])
    text = read.unicode_markup or ""
    if text and (not str(read.original_encoding).startswith(("utf", "cp1252")) or "\0" in text[:20]):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if text and read.contains_replacement_characters:
        raise InputError(f"{path} holds bytes that are no text. Save it again as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
