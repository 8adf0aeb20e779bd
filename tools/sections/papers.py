"""The two papers' tables and figures: what each costs, and our scores beside the published ones."""

import pandas as pd

from sstc_bench.progress import duration
from sstc_bench.reports.cell import number
from tools.sections.grids import grid, scores_grid
from tools.sections.stored import RESULTS, markdown, read_table, records, score, study_of, title

STUDIES = {
    **{f"PGPL, Table {n}": f"pgpl-table{n}" for n in range(2, 8)},
    **{f"PGPL, Figure {n}": f"pgpl-figure{n}" for n in range(3, 6)},
    "Co-training, Table 1": "cotraining-views",
    "Co-training, Table 2": "cotraining",
    "Co-training, Table 2 with ELMo": "cotraining-elmo",
}


def _time(study: str) -> str:
    seconds = [record["seconds"] for record in records(study) if record["profile"] == study_of(study).profile]
    return duration(sum(seconds)) if seconds else "not run"


def paper_commands() -> str:
    rows = [["In the paper", "`sstc-bench reproduce`", "Profile", "Time of the runs", "Our whole table"]]
    for name, study in STUDIES.items():
        stem = f"{study}/table-{study_of(study).profile}"
        formats = {"Markdown": "md", "CSV": "csv", "LaTeX": "tex"} if (RESULTS / f"{stem}.md").exists() else {}
        links = ", ".join(f"[{format}](/results/{stem}.{end})" for format, end in formats.items())
        heading = name.lower().replace(",", "").replace(" ", "-")
        rows.append([f"[{name}](#{heading})", f"`{study}`", f"`{study_of(study).profile}`", _time(study), links])
    return markdown(rows)


def figure(study: str, description: str) -> str:
    return f"![{description}](/results/{study}/figure-{study_of(study).profile}.png)"


def table2() -> str:
    cells = read_table("pgpl-table2")
    return scores_grid(cells, [f"{title(c.dataset)}, {c.method}" for c in cells.itertuples()], list(cells.column))


def table3() -> str:
    cells = read_table("pgpl-table3").query("column == 'At K' and method != 'supervised'")
    cells = cells.sort_values("published_quoted", key=pd.isna, kind="stable")  # of two budgets, the paper's comes first
    systems = [name.split(", K=")[0] for name in cells.method]
    texts = [f"{score(cell)}, K={cell.labels}" for cell in cells.itertuples()]
    return grid("Accuracy %: ours (quoted)", systems, list(map(title, cells.dataset)), texts)


def table5() -> str:
    cells = read_table("pgpl-table5").dropna(subset="published_quoted")
    return scores_grid(cells, list(cells.column), list(cells.method))


def poster() -> str:
    """Show each pair's scores, and say what labelling the pool added to the product of its two classifiers."""
    cells = read_table("cotraining")
    shown, gains = cells.query("column in ('Acc', 'F1')"), cells.query("column in ('ΔAcc 0', 'ΔF1 0')")
    shown = shown.sort_values(["dataset", "column"], kind="stable")
    columns = [f"{title(c.dataset)}, {'accuracy' if c.column == 'Acc' else 'macro-F1'}" for c in shown.itertuples()]
    table = scores_grid(shown, list(shown.method), columns).replace("Accuracy %", "Percent", 1)
    return (
        f"{table}\n\nTo see what co-training itself adds, we test each pair against the product of the same two "
        f"classifiers, trained on the labelled texts alone. Of {len(gains)} comparisons, co-training wins "
        f"{gains.won.sum()} and loses {gains.lost.sum()} significantly. Its largest gain is "
        f"{number(gains['diff'].max())} points, and no 95% interval allows more than {number(gains.ci_high.max())}."
    )


def other_papers() -> str:
    """Show the methods with the best published scores, and our own, beside the baseline."""
    best, own = (read_table(study).query("column == 'Accuracy'") for study in ("records", "chorus"))
    own = own[own.dataset.isin(best.dataset) & own.method.str.startswith("chorus")]
    cells = pd.concat([best, own])
    return scores_grid(cells, list(cells.method), list(map(title, cells.dataset)))
