"""A table that can go into a paper as it is. It needs the package booktabs and no other."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sstc_bench.errors import InputError
from sstc_bench.reports.latex_text import breakable, formulas, latex_text
from sstc_bench.reports.table import Advised, Attached, Best, Table

MARKS = {"*": "*", "†": r"\dagger", "!": "!"}
NUMBER = re.compile(r"([+−<]?)(\d+)(\.\d+)?")
NUMERIC_CELL = re.compile(r"(?P<body>[+−<]?\d[\d.]*(?: ± [\d.]+| \[[+−\d., ]+\])?)(?P<marks>[*†!]*)")
NAME_WIDTH, NARROWEST_NAME = 130, 75
"""A row's name wraps if it is wider than the first, and never to less than the second. Both are in points."""
PAGE_LINES = 42


@dataclass(frozen=True)
class Paper:
    """The page that a table must fit, and how much of the table is wanted."""

    columns: int = 1
    wide: bool = False
    """Whether the table spans both columns of a two-column page."""
    bare: bool = False
    """Whether to write the tabular alone, without caption and notes."""

    def __post_init__(self) -> None:
        if self.columns not in (1, 2):
            raise InputError(f"--columns is {self.columns}. Give 1 or 2.")
        if self.wide and self.columns == 1:
            raise InputError("--wide spans both columns of a two-column page. Add --columns 2.")

    @property
    def line(self) -> float:
        """The width available, in points at a 10-point font: the article class's line, or the ACL style's column or
        page.

        The ACL style has 11-point text, and a float in it is set at 10 points. A bare table keeps the text's size.
        """
        return 345 if self.columns == 1 else (452 if self.wide else 217) / (1.1 if self.bare else 1)

    @property
    def padding(self) -> int:
        return 12 if self.bare else 8


def labels_for(tables: Sequence[Table]) -> list[str]:
    seen: Counter[str] = Counter()
    labels = []
    for table in tables:
        label = "tab:" + "-".join(re.findall(r"[a-z0-9]+", table.title.lower())[:14])
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label}:{seen[label]}")
    return labels


def _aligned(column: Sequence[str], mathematics: Collection[str]) -> list[str]:
    """Pad a column's numbers so that, set flush right, their decimal points line up. Marks hang outside."""
    found = [NUMERIC_CELL.fullmatch(cell) for cell in column]
    numbers = [NUMBER.findall(match["body"]) for match in found if match]

    def padded(cell: str, match: re.Match[str]) -> str:
        between, parts = NUMBER.split(match["body"])[::4], []
        for place, (sign, whole, fraction) in enumerate(NUMBER.findall(match["body"])):
            others = [each[place] for each in numbers if len(each) > place]
            text = latex_text(sign + whole + fraction)
            if place == 0 and isinstance(cell, Best):
                text = rf"\textbf{{{text}}}"
            before = max(len(each[1]) for each in others) - len(whole) if place else 0
            after = max((each[2] for each in others), key=len)[len(fraction) :]
            left, right = (rf"\phantom{{{each}}}" if each else "" for each in ("0" * before, after))
            parts += [latex_text(between[place]), left, text, right]
        marks = "".join(MARKS[mark] for mark in match["marks"])
        return "".join([*parts, latex_text(between[-1]), rf"\rlap{{$^{{{marks}}}$}}" if marks else ""])

    cells = zip(column, found, strict=True)
    return [padded(cell, match) if match else latex_text(cell, mathematics) for cell, match in cells]


def _points(text: str) -> float:
    """Estimate a text's width in Computer Modern."""
    plain = re.sub(r"\\[a-zA-Z]+", "M", text.rstrip("".join(MARKS))).replace("$", "")
    return sum(3.3 if c in " .,:[]()!*/-fijlrt" else 7.8 if c in "±+−<=%&mw" or c.isupper() else 5.15 for c in plain)


def _panels(widths: Sequence[float], header: Sequence[str], paper: Paper) -> list[list[int]]:
    """Split the columns after the first into as few panels as possible, each of which fits the line."""
    panels: list[list[int]] = [[]]
    for together in _companions(header):
        if panels[-1] and _width([widths[each] for each in (0, *panels[-1], *together)], paper) > paper.line:
            panels.append([])
        panels[-1] += together
    return panels


def _companions(header: Sequence[str]) -> list[list[int]]:
    """Group the columns after the first, each with those that are attached to it."""
    return _together(header, range(1, len(header)))


def _together(names: Sequence[str], positions: Iterable[int]) -> list[list[int]]:
    """Group positions so that each `Attached` name is with the one before it."""
    groups: list[list[int]] = []
    for position in positions:
        if not (groups and isinstance(names[position], Attached)):
            groups.append([])
        groups[-1].append(position)
    return groups


def _width(columns: Sequence[float], paper: Paper) -> float:
    return sum(columns) + paper.padding * (len(columns) - 0.5)


def _wrapped(widths: list[float], header: Sequence[str], paper: Paper) -> dict[int, float]:
    """Return the columns that must wrap, with their widths: the names, and any text too wide to stand beside them."""
    if _width(widths, paper) <= paper.line:
        return {}
    wrapped, most = {}, paper.line - min(widths[0], NARROWEST_NAME)
    for together in _companions(header):
        if (excess := _width([0, *(widths[each] for each in together)], paper) - most) > 0:
            widest = max(together, key=widths.__getitem__)
            wrapped[widest] = widths[widest] - excess
    needed = max(_width([0, *(wrapped.get(c, widths[c]) for c in each)], paper) for each in _companions(header) or [[]])
    room = min(NAME_WIDTH, paper.line - needed, max(NARROWEST_NAME, 0.4 * paper.line))
    return wrapped | ({0: room} if widths[0] > room else {})


def _without_minor(table: Table) -> Table:
    kept = [c for c, title in enumerate(table.header) if title not in table.minor]
    groups = [(heading, [[row[c] for c in kept] for row in rows]) for heading, rows in table.groups]
    printed = (note.fact if isinstance(note, Advised) else note for note in table.notes)
    said = list(filter(None, [*table.minor.values(), *printed]))
    if any(isinstance(cell, Best) for _, rows in groups for row in rows for cell in row):
        said.append("Bold is the best mean, significant or not.")
    return replace(table, header=[table.header[c] for c in kept], groups=groups, notes=said)


def _tabulars(table: Table, mathematics: Collection[str], paper: Paper) -> Iterator[tuple[list[str], int]]:
    """Yield each tabular with its height in lines. A table that is too wide or too long needs several."""
    rows = [row for _, group in table.groups for row in group]
    columns = list(zip(table.header, *rows, strict=True))
    widths = [max(map(_points, column)) for column in columns]
    wrapped = _wrapped(widths, table.header, paper)
    widths = [wrapped.get(c, width) for c, width in enumerate(widths)]
    header, *written = zip(
        *(_column(column, c, wrapped.get(c), mathematics) for c, column in enumerate(columns)), strict=True
    )
    headings = [heading for heading, group in table.groups for _ in group]
    names = [row[0] for row in rows]
    for panel in _panels(widths, table.header, paper):
        kept = (r for r, row in enumerate(rows) if not isinstance(row[0], Attached) or any(row[c] for c in panel))
        unbroken = _together(names, kept)
        shown = [0, *panel]
        kinds = "".join(f"p{{{widths[c] / 10:.1f}em}}" if c in wrapped else "r" if c else "l" for c in shown)
        heights = [max(_lines(row[c], widths[c]) if c in wrapped else 1 for c in shown) for row in rows]
        for units in _pages([sum(heights[row] for row in each) for each in unbroken]):
            page = [row for unit in units for row in unbroken[unit]]
            lines = [rf"\begin{{tabular}}{{@{{}}{kinds}}}", r"\toprule", " & ".join(header[c] for c in shown) + r" \\"]
            groups = [(heading, list(group)) for heading, group in itertools.groupby(page, headings.__getitem__)]
            for heading, group in groups:
                lines.append(r"\midrule")
                if heading:
                    room = paper.line - paper.padding
                    kind = "l" if 1.1 * _points(heading) < room else f"p{{{room / 10:.1f}em}}"
                    lines.append(
                        rf"\multicolumn{{{len(shown)}}}{{@{{}}{kind}}}{{\raggedright\emph{{{breakable(heading)}}}}} \\"
                    )
                lines += [" & ".join(written[row][c] for c in shown) + r" \\" for row in group]
            height = 2 + math.ceil(1.5 * len(groups)) + sum(heights[row] for row in page)
            yield [*lines, r"\bottomrule", r"\end{tabular}"], height


def _lines(text: str, width: float) -> int:
    return max(1, math.ceil(_points(text) / (0.8 * width)))


def _column(cells: Sequence[str], place: int, wraps_at: float | None, mathematics: Collection[str]) -> list[str]:
    """Return a column's title and cells as LaTeX.

    A wrapped cell gets a parbox, or its alignment would break the row's end.
    """
    if place and not wraps_at:
        return [latex_text(cells[0], mathematics), *_aligned(cells[1:], mathematics)]
    write = functools.partial(breakable, longest=min(12, int(wraps_at / 5.6))) if wraps_at else latex_text
    texts = [r"\quad " * isinstance(cell, Attached) + write(cell.strip(), mathematics) for cell in cells]
    side = r"\raggedleft" if place else r"\raggedright\hangindent=1em"
    return [rf"\parbox[t]{{\linewidth}}{{{side}\strut {text}\strut}}" for text in texts] if wraps_at else texts


def _pages(heights: Sequence[float], room: int = PAGE_LINES - 8) -> list[list[int]]:
    """Split positions into consecutive pages, each at most `room` lines high."""
    pages: list[list[int]] = [[]]
    for position, height in enumerate(heights):
        if pages[-1] and height + sum(heights[each] for each in pages[-1]) > room:
            pages.append([])
        pages[-1].append(position)
    return pages


def as_latex(table: Table, label: str = "", paper: Paper = Paper()) -> str:
    """Write a table as LaTeX. What does not fit one float goes on in the next."""
    mathematics = formulas(table.authored)
    table, label = _without_minor(table), label or labels_for([table])[0]
    tabulars = list(_tabulars(table, mathematics, paper))
    if paper.bare:
        return "\n\n".join("\n".join(lines) for lines, _ in tabulars) + "\n"
    centred = r"{\centering\setlength{\tabcolsep}{4pt}"
    parts = [([centred, *lines, r"\par\smallskip}"], height) for lines, height in tabulars]
    heights = [_points(f"{note} ") / (0.9 * paper.line) for note in table.notes]
    for page in _pages(heights):
        said = [r"{\raggedright", *(breakable(table.notes[each], mathematics) for each in page), r"\par}"]
        parts.append((said, math.ceil(sum(heights[each] for each in page))))
    lines, (kind, places) = [], ("table*", "tp") if paper.wide else ("table", "htbp")
    for page in _pages([height for _, height in parts], PAGE_LINES - 2 * (paper.columns - 1)):
        lines.append(rf"\begin{{{kind}}}[{places}]" + r"\small\sloppy" * (paper.columns == 2))
        if page[0] == 0:
            lines += [rf"\caption{{{breakable(table.title, mathematics)}}}", rf"\label{{{label}}}", r"\smallskip"]
        else:
            lines.append(rf"{{\centering Table~\ref{{{label}}}, continued.\par}}\smallskip")
        lines += [*(line for position in page for line in parts[position][0]), rf"\end{{{kind}}}"]
    return "\n".join(lines) + "\n"
