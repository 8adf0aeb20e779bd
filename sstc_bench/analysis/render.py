"""A table as text, Markdown, LaTeX or CSV. Whatever a user named stays text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

from sstc_bench.errors import unknown

FORMATS = ("text", "csv", "markdown", "latex")
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # a row's end would read the first three as its own
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': "''",
    "±": r"$\pm$",
    "−": "$-$",
    "†": r"$^\dagger$",
    "Δ": r"$\Delta$",
}


@dataclass
class Sheet:
    title: str
    header: list[str]
    groups: list[tuple[str, list[list[str]]]]
    """Rows under a heading, which may be empty."""
    notes: list[str]


def check_format(format: str) -> None:
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)


def render(sheets: Sequence[Sheet], rows: Sequence[Mapping[str, Any]], format: str) -> str:
    check_format(format)
    if format == "csv":
        return as_csv(rows)
    return "\n".join({"text": as_text, "markdown": as_markdown, "latex": as_latex}[format](sheet) for sheet in sheets)


def spreadsheet_safe(value: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula. Numbers need none."""
    risky = isinstance(value, str) and re.match(r"[\t\r]*[=+\-@].", value, re.DOTALL)
    return f"'{value}" if risky and not re.fullmatch(r"[+-]?[\d.,]+([eE][+-]?\d+)?%?", value) else value


def as_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, list({key: 0 for row in rows for key in row}), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: spreadsheet_safe(value) for key, value in row.items()} for row in rows)
    return out.getvalue()


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", text)


def as_text(sheet: Sheet) -> str:
    every = [sheet.header, *(row for _, rows in sheet.groups for row in rows)]
    widths = [max(cell_len(_one_line(cell)) for cell in column) for column in zip(*every, strict=True)]

    def line(row: list[str]) -> str:
        cells = map(_one_line, row)
        return "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)
        ).rstrip()

    lines = [_one_line(sheet.title), "", line(sheet.header), line(["-" * width for width in widths])]
    for heading, rows in sheet.groups:
        lines += [f"{_one_line(heading)}:"] * bool(heading) + [line(row) for row in rows]
    width = max(100, sum(widths) + 2 * len(widths))
    unbroken = {"break_long_words": False, "break_on_hyphens": False}
    wrapped = [textwrap.fill(_one_line(note), width, subsequent_indent="  ", **unbroken) for note in sheet.notes]  # type: ignore[arg-type]
    return "\n".join([*lines, "", *wrapped]) + "\n"


def as_markdown(sheet: Sheet) -> str:
    def escape(text: str) -> str:
        text = re.sub(r"[\\`*|$~]|\](?=\()|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [f"**{escape(sheet.title)}**", "", line([*map(escape, sheet.header)]), line(["---"] * len(sheet.header))]
    for heading, rows in sheet.groups:
        lines += [line([f"*{escape(heading)}*"] + [""] * (len(sheet.header) - 1))] * bool(heading)
        lines += [line([*map(escape, row)]) for row in rows]
    return "\n".join([*lines, "", *(f"- {escape(note)}" for note in sheet.notes)]) + "\n"


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(str.maketrans(LATEX)))


def as_latex(sheet: Sheet) -> str:
    """It needs the package booktabs and no other."""

    def line(row: list[str]) -> str:
        return " & ".join(map(latex_text, row)) + r" \\"

    columns = len(sheet.header)
    lines = [
        r"\begin{table}[htbp]",
        rf"\caption{{{latex_text(sheet.title)}}}",
        r"{\centering"
        + (r"\tiny\setlength{\tabcolsep}{1.4pt}" if columns > 8 else r"\scriptsize\setlength{\tabcolsep}{3pt}"),
        rf"\begin{{tabular}}{{{'l' * columns}}}",
        r"\toprule",
        line(sheet.header),
    ]
    for heading, rows in sheet.groups:
        lines += [r"\midrule"] + [rf"\multicolumn{{{columns}}}{{l}}{{\emph{{{latex_text(heading)}}}}} \\"] * bool(
            heading
        )
        lines += map(line, rows)
    lines += [r"\bottomrule", r"\end{tabular}\par}", r"\smallskip", r"{\scriptsize\raggedright"]
    return "\n".join([*lines, *map(latex_text, sheet.notes), r"\par}", r"\end{table}"]) + "\n"
