"""Escape a user's text for LaTeX."""

import re
from collections.abc import Collection, Iterable

from sstc_bench.reports.table import one_line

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
# As in Pandoc: no space just inside the dollar signs and no digit just after, so that "$5 or $10" stays text.
MATHEMATICS = re.compile(r"\$(?=\S)(?:[^$%&#\\]|\\.)+(?<=\S)\$(?!\d)")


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


def _balanced(formula: str) -> bool:
    plain = re.sub(r"\\.", "", formula)
    return plain.count("{") == plain.count("}")


def formulas(titles: Iterable[str]) -> set[str]:
    """Return the mathematics in titles that a study's author wrote."""
    return {each for title in titles for each in MATHEMATICS.findall(title) if _balanced(each)}


def breakable(text: str, mathematics: Collection[str] = (), longest: int = 16) -> str:
    """Escape text that is set as a paragraph. A long word, such as a model's name, may break at a sign or within."""

    def with_breaks(word: re.Match[str]) -> str:
        return re.sub(rf"([/_+,=]|[^/_+,=-]{{{longest}}})(?=..)", "\\1\ue000", word[0])

    marked = text if any(each in text for each in mathematics) else re.sub(rf"\S{{{longest},}}", with_breaks, text)
    return latex_text(marked, mathematics).replace("\ue000", r"\allowbreak{}")
