"""A user's file as text."""

from collections.abc import Iterator
from pathlib import Path

from sstc_bench.errors import InputError

BLOCK = 1 << 22


def _encoding(path: Path) -> str:
    """Name the encoding: by the byte-order mark; else UTF-8 if it is valid; else Windows-1252."""
    from bs4.dammit import UnicodeDammit

    with path.open("rb") as stream:  # a large file is judged by its first block that is not plain ASCII
        block = next((each for each in iter(lambda: stream.read(BLOCK), b"") if not each.isascii()), b" ")
    if len(block) == BLOCK:
        block = block[: block.rfind(b"\n") // 2 * 2]  # a character may be cut in two at its end
    return str(UnicodeDammit(block + b"  ", user_encodings=["utf-8", "cp1252"]).original_encoding)


def read_lines(path: Path) -> Iterator[str]:
    """Yield a file's lines, with any line ending as a newline."""
    problem = InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    if not (encoding := _encoding(path)).startswith(("utf", "cp1252")):
        raise problem
    try:
        with path.open(encoding=encoding) as stream:
            if "\0" in (first := stream.readline().removeprefix("\ufeff"))[:20]:
                raise problem
            yield first
            yield from stream
    except UnicodeError:
        raise problem from None


def read_text(path: Path) -> str:
    return "".join(read_lines(path))
