import re
import shutil
import subprocess
from pathlib import Path

import pytest
from toys import record

from sstc_bench import compare, reproduce
from sstc_bench.reports.latex import as_latex, latex_text
from sstc_bench.reports.table import Advised, Attached, Table

RESULTS = Path(__file__).parents[1] / "results"
NAMES = ["<b>R&D_5%</b>", "=1+1", r"[a]\b{c}|$^~#", "$x$"]
needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX and Poppler"
)


def table(**paper):
    scores = {
        "supervised": (0.5, 0.01),
        "weak": (0.05, 0.001),
        "best": (0.9, 0.07),
        **dict.fromkeys(NAMES, (0.5, 0.02)),
    }
    runs = [
        record(name, s, mean + step * (s - 2.5) / 2, dataset=NAMES[0])
        for name, (mean, step) in scores.items()
        for s in range(6)
    ]
    return compare(runs, metric="accuracy").render("latex", **paper)


ARTICLE = r"\documentclass{article}"
ACL = r"\documentclass[11pt,a4paper,twocolumn]{article}\usepackage[margin=2.5cm,columnsep=0.6cm]{geometry}"


def compiled(latex, *options, page=ARTICLE):
    start = page + r"\usepackage{booktabs}\begin{document}"
    Path("t.tex").write_text(start + latex + r"\end{document}")
    subprocess.run(["pdflatex", "-interaction=batchmode", "-halt-on-error", "t.tex"], check=True, capture_output=True)
    assert not re.findall("Overfull.*|Float too large.*", Path("t.log").read_text(errors="replace"))
    return subprocess.run(["pdftotext", *options, "t.pdf", "-"], check=True, capture_output=True, text=True).stdout


def test_the_best_is_bold_and_there_is_a_label_and_no_font_size():
    assert re.findall(r"\\textbf\{(.*?)\}", table()) == ["90.0"]
    assert r"\label{tab:b-r-d-5-b-5-labels-per-class}" in table()
    assert not re.search(r"\\(tiny|scriptsize|footnotesize|small)\b", table())
    assert "Wilcoxon" not in table()


def test_quotes_open_and_close():
    assert latex_text("""a "word" and ('it's') "end".""") == "a ``word'' and (`it's') ``end''."


def test_only_a_study_s_own_titles_hold_mathematics():
    titles = [r"$\lambda = 0.5$ & more", "$5 or $10", "${$"]
    latex = as_latex(Table("T", ["Method", "$x_1$"], [("", [[name, "1.0"] for name in titles])], [titles[0]], titles))
    assert latex.count(r"$\lambda = 0.5$ \& more") == 2
    assert all(text in latex for text in (r"\$5 or \$10", r"\$\{\$", r"\$x\_1\$"))


def test_a_row_and_its_quoted_line_share_a_page():
    rows = [["first", "1.0"]] + [[name, "1.0"] for n in range(40) for name in (f"row {n}", Attached("  quoted"))]
    pages = as_latex(Table("T", ["Method", "Score"], [("", rows)], [])).split(r"\midrule")[1:]
    assert len(pages) > 1
    assert [page.count("row ") for page in pages] == [page.count("quoted") for page in pages]


def test_a_panel_has_no_empty_quoted_line():
    rows = [["row", "1.0", "2.0"], [Attached("  quoted"), "1.0", ""]]
    panels = as_latex(Table("T", ["Method", "A" * 25, "B" * 25], [("", rows)], [])).split(r"\midrule")[1:]
    assert [panel.count("quoted") for panel in panels] == [1, 0]


def test_a_paper_leaves_out_advice_and_nothing_else():
    notes = [Advised.of("A fact.", "See --baseline."), "The author's --flag stays."]
    latex = as_latex(Table("T", ["Method", "Score"], [("", [["a", "1.0"]])], notes))
    assert ("A fact." in latex, "baseline" in latex, "flag stays" in latex) == (True, False, True)


@needs_tex
def test_it_compiles_to_the_names_within_the_line():
    drawn = str.maketrans("_^~", " ˆ˜")  # in TeX's own fonts an underscore is a rule, and the other two are accents
    text = compiled(table())
    assert [name for name in NAMES if name.translate(drawn) not in text] == []


@needs_tex
def test_notes_that_are_longer_than_a_page_go_on_overleaf():
    notes = [f"Note {number} says a good deal about how the runs behind this table were made." for number in range(90)]
    assert "Note 89" in compiled(as_latex(Table("T", ["Method", "Score"], [("", [["a", "1.0"]])], notes)))


@needs_tex
def test_decimals_are_aligned():
    rows = [["a", "5.0 ± 0.1†"], ["b", "50.0 ± 11.0"], ["c", "100.0 ± 2.0*!"]]
    words = compiled(as_latex(Table("T", ["Method", "Score"], [("", rows)], [])), "-bbox")
    ends = [float(end) for end in re.findall(r'xMax="([\d.]+)"[^>]*>(?:5|50|100)\.0<', words)]
    assert ends == pytest.approx([ends[0]] * 3, abs=0.01)


@needs_tex
def test_the_committed_tables_compile():
    tables = [path.read_text() for path in sorted(RESULTS.glob("*/*.tex"))]
    assert compiled(r"\clearpage".join(tables), page=ACL).count("Table ") >= len(tables) > 10


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return [reproduce(name, run=False, out=tmp_path_factory.mktemp(name)) for name in ("leaderboard", "cotraining")]


@needs_tex
@pytest.mark.parametrize(
    "paper", [{}, {"columns": 2}, {"columns": 2, "wide": True}, {"columns": 2, "bare": True}], ids=str
)
def test_each_shape_fits_its_page(paper, studies):
    latex = r"\clearpage".join([table(**paper), *(study.render("latex", **paper) for study in studies)])
    compiled(latex.replace(r"\begin{tabular}", r"\noindent\begin{tabular}"), page=ACL if paper else ARTICLE)
    assert ("{table*}" in latex, "caption" in latex) == ("wide" in paper, "bare" not in paper)
    assert not re.search(r"sstc-bench|pip install|-\{\}-[a-z]", latex)
