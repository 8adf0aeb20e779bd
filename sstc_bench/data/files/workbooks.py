"""Excel workbooks: which sheet to read, and its cells as a person sees them."""

import logging
import zipfile
from pathlib import Path
from typing import Any

from sstc_bench.data.files import limits
from sstc_bench.data.files.header import IsKnown, filled, find_header
from sstc_bench.errors import InputError, first_line, unknown

logger = logging.getLogger(__name__)


def read_sheet(path: Path, is_known: IsKnown, name: str | None) -> list[list[Any]]:
    """Read the named sheet, or else the longest of those that have a column name that we know."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_size(sum(member.file_size for member in archive.infolist()), path)
        with path.open("rb") as stream:  # not read-only, which knows nothing of merged cells
            sheets = {sheet.title: _cells(sheet) for sheet in openpyxl.load_workbook(stream, data_only=True).worksheets}
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise InputError(f"{path} is not a whole Excel workbook ({first_line(error)}). Save it again.") from None
    if name is not None:
        for title in sheets:
            if title.strip().casefold() == name.strip().casefold():
                return sheets[title]
        raise unknown(f"sheet of {path}", name, sheets)

    sizes = {title: size for title, rows in sheets.items() if (size := sum(bool(filled(row)) for row in rows))}
    if len(sizes) < 2:
        return sheets[next(iter(sizes))] if sizes else []
    headers = {title: find_header(sheets[title], is_known) for title in sizes}
    best = max(sizes, key=lambda title: (headers[title][0] > 0, sizes[title]))
    names = {title: filled(sheets[title][position]) for title, (_, position) in headers.items()}
    if len(alike := [title for title in sizes if names[title] == names[best]]) > 1:
        raise InputError(f"{path} has texts on several sheets ({', '.join(alike)}). Choose one with --sheet.")
    others = ", ".join(repr(title) for title in sizes if title != best)
    logger.warning("Reading the sheet %r of %s, not %s. --sheet chooses another.", best, path, others)
    return sheets[best]


def _cells(sheet: Any) -> list[list[Any]]:
    """Return a sheet's cells. One that is merged down a column fills each of its rows."""
    from openpyxl.utils.escape import unescape

    def seen(value: Any) -> Any:
        return unescape(value).replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else value

    rows = [list(map(seen, row)) for row in sheet.iter_rows(min_row=1, min_col=1, values_only=True)]
    for merged in sheet.merged_cells.ranges:
        if merged.min_col == merged.max_col:
            for row in rows[merged.min_row : merged.max_row]:
                row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows
