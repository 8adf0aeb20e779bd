"""A table that can go into a paper as it is. It needs the package booktabs and no other, and sets no font size."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sstc_bench.reports.table import Best, Table, one_line

GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # a row's end would read the first three as its own
    **{letter: f"$\\{name}$" for letter, name in zip("αβγδεζηθικλμνξπρστφχψω", GREEK.split(), strict=True)},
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
    "≤": r"$\leq$",
    "≥": r"$\geq$",
}
MARKS = {"*": "*", "†": r"\dagger", "!": "!"}
# As in Pandoc: no space just inside the dollar signs and no digit just after, so that "$5 or $10" stays text.
MATHEMATICS = re.compile(r"\$(?=\S)(?:[^$%&#\\]|\\.)+(?<=\S)\$(?!\d)")
NUMBER = re.compile(r"([+−<]?)(\d+)(\.\d+)?")
NUMERIC_CELL = re.compile(r"(?P<body>[+−<]?\d[\d.]*(?: ± [\d.]+| \[[+−\d., ]+\])?)(?P<marks>[*†!]*)")
LINE, PADDING, NAME_WIDTH = 345, 8, 130
"""In points, at a 10-point font: the article class's line; what a column adds; and from where a row's name wraps."""
PAGE_LINES = 42


def latex_text(text: str, mathematics: Collection[str] = ()) -> str:
    """Escape text for LaTeX, except for the pieces in `mathematics`."""
    pieces = [one_line(text)]
    if mathematics:
        pieces = re.split(f"({'|'.join(map(re.escape, mathematics))})", pieces[0])
    written = [piece if i % 2 else piece.translate(str.maketrans(LATEX)) for i, piece in enumerate(pieces)]
    marked = "\0".join(written[::2])
    marked = re.sub(r"(?:^|(?<=[\s(=]))''?(?=[^\s.,;:)])", lambda quote: "`" * len(quote[0]), marked)
    written[::2] = re.sub("-(?=-)", "-{}", marked).split("\0")
    return "".join(written)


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


def _panels(widths: Sequence[float], header: Sequence[str]) -> list[list[int]]:
    """Split the columns after the first into as few runs as fit the line. A quoted figure stays beside ours."""
    panels: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        together = [column, column + 1] if header[column + 1 : column + 2] == ["quoted"] else [column]
        needed = sum(widths[each] + PADDING for each in [0, *panels[-1], *together])
        if panels[-1] and needed > LINE and header[column] != "quoted":
            panels.append([])
        panels[-1].append(column)
    return panels


def _balanced(formula: str) -> bool:
    plain = re.sub(r"\\.", "", formula)
    return plain.count("{") == plain.count("}")


def _without_minor(table: Table) -> Table:
    kept = [c for c, title in enumerate(table.header) if title not in table.minor]
    groups = [(heading, [[row[c] for c in kept] for row in rows]) for heading, rows in table.groups]
    said = [note if note.endswith(".") else f"{note}." for note in [*table.minor.values(), *table.notes] if note]
    if any(isinstance(cell, Best) for _, rows in groups for row in rows for cell in row):
        said.append("Bold is the best mean, significant or not.")
    return replace(table, header=[table.header[c] for c in kept], groups=groups, notes=said)


def _tabulars(table: Table, mathematics: Collection[str]) -> Iterator[tuple[list[str], int]]:
    """Yield each tabular with its height in lines. A table that is too wide or too long needs several."""
    rows = [row for _, group in table.groups for row in group]
    names, *columns = ([row[c] for row in rows] for c in range(len(table.header)))
    widths = [max(map(_points, column)) for column in zip(table.header, *rows, strict=True)]
    wraps = widths[0] > NAME_WIDTH and sum(widths) + PADDING * len(widths) > LINE
    widths[0] = NAME_WIDTH if wraps else widths[0]
    start = r"\raggedright\hangindent=1em " if wraps else ""
    titles = [start + r"\quad " * name.startswith(" ") + latex_text(name.strip(), mathematics) for name in names]
    written = list(zip(titles, *(_aligned(column, mathematics) for column in columns), strict=True))
    heights = [math.ceil(_points(name) / (NAME_WIDTH - 10)) if wraps else 1 for name in names]
    headings = [heading for heading, group in table.groups for _ in group]

    for panel in _panels(widths, table.header):
        shown = [0, *panel]
        for page in _pages(heights):
            first = f"p{{{NAME_WIDTH / 10:g}em}}" if wraps else "l"
            lines = [rf"\begin{{tabular}}{{@{{}}{first}{'r' * len(panel)}}}", r"\toprule"]
            lines.append(" & ".join(latex_text(table.header[c], mathematics) for c in shown) + r" \\")
            groups = [(heading, list(group)) for heading, group in itertools.groupby(page, headings.__getitem__)]
            for heading, group in groups:
                lines.append(r"\midrule")
                if heading:
                    lines.append(rf"\multicolumn{{{len(shown)}}}{{@{{}}l}}{{\emph{{{latex_text(heading)}}}}} \\")
                lines += [" & ".join(written[row][c] for c in shown) + r" \\" for row in group]
            height = 2 + math.ceil(1.5 * len(groups)) + sum(heights[row] for row in page)
            yield [*lines, r"\bottomrule", r"\end{tabular}\par\smallskip"], height


def _pages(heights: Sequence[float], room: int = PAGE_LINES - 8) -> list[list[int]]:
    """Split positions into consecutive runs whose heights fit the room."""
    pages: list[list[int]] = [[]]
    for position, height in enumerate(heights):
        if pages[-1] and height + sum(heights[each] for each in pages[-1]) > room:
            pages.append([])
        pages[-1].append(position)
    return pages


def as_latex(table: Table, label: str = "") -> str:
    """Write a table as LaTeX. What does not fit one float goes on in the next."""
    mathematics = {each for title in table.authored for each in MATHEMATICS.findall(title) if _balanced(each)}
    table, label = _without_minor(table), label or labels_for([table])[0]
    centred = r"{\centering\setlength{\tabcolsep}{4pt}"
    parts = [([centred, *lines, "}"], height) for lines, height in _tabulars(table, mathematics)]
    heights = [_points(f"{note} ") / (0.93 * LINE) for note in table.notes]
    for page in _pages(heights):
        said = [r"{\raggedright", *(latex_text(table.notes[each], mathematics) for each in page), r"\par}"]
        parts.append((said, math.ceil(sum(heights[each] for each in page))))
    lines = []
    for page in _pages([height for _, height in parts], PAGE_LINES):
        lines.append(r"\begin{table}[htbp]")
        if page[0] == 0:
            lines += [rf"\caption{{{latex_text(table.title, mathematics)}}}", rf"\label{{{label}}}", r"\smallskip"]
        else:
            lines.append(rf"{{\centering Table~\ref{{{label}}}, continued.\par}}\smallskip")
        lines += [*(line for position in page for line in parts[position][0]), r"\end{table}"]
    return "\n".join(lines) + "\n"
