"""The two papers' tables and figures: what each costs, and our scores beside the published ones."""

from sstc_bench.progress import duration
from sstc_bench.reports.cell import number
from tools.sections.grids import scores_grid
from tools.sections.stored import markdown, read_table, records, stored_profiles, study_of, title

STUDIES = {
    **{f"PGPL, Table {n}": f"pgpl-table{n}" for n in range(2, 8)},
    **{f"PGPL, Figure {n}": f"pgpl-figure{n}" for n in range(3, 6)},
    "Co-training, Table 1": "cotraining-views",
    "Co-training, Table 2": "cotraining",
    "Co-training, Table 2 with ELMo": "cotraining-elmo",
}
FORMATS = {"Markdown": "md", "CSV": "csv", "LaTeX": "tex"}


def _cost(study: str, profile: str) -> list[str]:
    """Return how many runs of a study are stored, and the time that they took."""
    seconds = [record["seconds"] for record in records(study) if record["profile"] == profile]
    return [str(len(seconds)), duration(sum(seconds))]


def paper_commands() -> str:
    rows = [["In the paper", "`sstc-bench reproduce`", "Stored runs", "Time to run them", "Our table"]]
    for name, study in STUDIES.items():
        place = f"[{name}](#{name.lower().replace(',', '').replace(' ', '-')})"
        for profile in stored_profiles(study):
            flag = "" if profile == study_of(study).profile else f" --profile {profile}"
            links = (f"[{format}](/results/{study}/table-{profile}.{end})" for format, end in FORMATS.items())
            rows.append([place, f"`{study}{flag}`", *_cost(study, profile), ", ".join(links)])
        if not stored_profiles(study):
            rows.append([place, f"`{study}`", "none", "", ""])
    return markdown(rows)


def figure(study: str, profile: str, description: str) -> str:
    return f"![{description}](/results/{study}/figure-{profile}.png)"


def table2(profile: str) -> str:
    cells = read_table("pgpl-table2", profile)
    return scores_grid(cells, [f"{title(c.dataset)}, {c.method}" for c in cells.itertuples()], list(cells.column))


def table5(profile: str) -> str:
    cells = read_table("pgpl-table5", profile).dropna(subset="published_quoted")
    return scores_grid(cells, list(cells.column), list(cells.method))


def poster_views() -> str:
    cells = read_table("cotraining-views").query("metric == 'accuracy'")
    rows = [f"{title(cell.dataset)}, {cell.method}" for cell in cells.itertuples()]
    return scores_grid(cells, rows, [column.removesuffix(" Acc") for column in cells.column])


def poster() -> str:
    """Show each pair's scores, and say what labelling the pool added to the product of its two classifiers."""
    cells = read_table("cotraining")
    shown, gains = cells.query("column in ('Acc', 'F1')"), cells.query("column in ('ΔAcc 0', 'ΔF1 0')")
    shown = shown.sort_values(["dataset", "column"], kind="stable")
    columns = [f"{title(c.dataset)}, {'accuracy' if c.column == 'Acc' else 'macro-F1'}" for c in shown.itertuples()]
    table = scores_grid(shown, list(shown.method), columns).replace("Accuracy %", "Percent", 1)
    return (
        f"{table}\n\nTo see what co-training itself adds, we test each pair against the product of the same two "
        f"classifiers, trained on the labelled texts alone. That is {len(gains)} tests, one for each score above. "
        f"Co-training wins {gains.won.sum()} and loses {gains.lost.sum()} significantly. Its largest gain is "
        f"{number(gains['diff'].max())} points, and no 95% interval allows more than {number(gains.ci_high.max())}."
    )
