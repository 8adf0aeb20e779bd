"""A table as text, Markdown, LaTeX or CSV. Whatever a user named stays text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from sstc_bench.data.files.formulas import spreadsheet_safe
from sstc_bench.errors import InputError, unknown
from sstc_bench.reports.latex import Paper, as_latex, labels_for
from sstc_bench.reports.table import Table, one_line

FORMATS = ("text", "csv", "markdown", "latex")


def check_format(format: str, **paper: Any) -> None:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if Paper(**paper) != Paper() and format != "latex":
        raise InputError("--columns, --wide and --bare shape a LaTeX table. Add --format latex.")


def render(tables: Sequence[Table], rows: Sequence[Mapping[str, Any]], format: str, **paper: Any) -> str:
    check_format(format, **paper)
    if format == "csv":
        return as_csv(rows)
    if format == "latex":
        return "\n".join(map(as_latex, tables, labels_for(tables), [Paper(**paper)] * len(tables)))
    return "\n".join(map(as_text if format == "text" else as_markdown, tables))


def as_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, list({key: 0 for row in rows for key in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: spreadsheet_safe(value) for key, value in row.items()} for row in rows)
    return out.getvalue()


def as_text(table: Table) -> str:
    every = [table.header, *(row for _, rows in table.groups for row in rows)]
    widths = [max(cell_len(one_line(cell)) for cell in column) for column in zip(*every, strict=True)]

    def line(row: list[str]) -> str:
        cells = zip(map(one_line, row), widths, strict=True)
        return "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells).rstrip()

    lines = [one_line(table.title), "", line(table.header), line(["-" * width for width in widths])]
    for heading, rows in table.groups:
        if heading:
            lines.append(f"{one_line(heading)}:")
        lines += map(line, rows)
    width = max(100, sum(widths) + 2 * len(widths))
    unbroken = {"break_long_words": False, "break_on_hyphens": False}
    wrapped = [textwrap.fill(one_line(note), width, subsequent_indent="  ", **unbroken) for note in table.notes]  # type: ignore[arg-type]
    return "\n".join([*lines, "", *wrapped]) + "\n"


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        text = re.sub(r"[\\`*|$~]|\](?=\()|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"**{escape(table.title)}**", "", line([*map(escape, table.header)]), line(["---"] * len(table.header))]
    for heading, rows in table.groups:
        if heading:
            lines.append(line([f"*{escape(heading)}*", *("" for _ in table.header[1:])]))
        lines += [line([*map(escape, row)]) for row in rows]
    return "\n".join([*lines, "", *(f"- {escape(note)}" for note in table.notes)]) + "\n"
