"""`make tables`: rebuild every table under results/ from its packed runs, and then the manual's from those."""

from pathlib import Path

import pandas as pd

from sstc_bench import compare, load_results, reproduce
from sstc_bench.reports.cell import number
from sstc_bench.stats.paired import ALPHA
from sstc_bench.studies.study import load_study, shifted
from tools.agreement import rank_correlation, rank_correlation_interval

ROOT = Path(__file__).parents[1]
RESULTS, README = ROOT / "results", ROOT / "README.md"
FORMATS = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
HEADLINE_ROWS = {
    "protograph": "`protograph` (ours)",
    "mixtext": "MixText",
    "selftrain": "Self-training",
    "chorus": "`chorus` (ours; reads the class names)",
    "uda": "UDA",
    "pgpl": "PGPL",
    "supervised": "**The baseline**",
    "cotrain": "Co-training",
}


def rebuild(folder: Path) -> None:
    """A study has `table-PROFILE.*`. A folder of plain runs has `table.*`."""
    for table in sorted(folder.glob("table-*.md")):
        reproduce(folder.name, profile=table.stem.removeprefix("table-"), run=False, out=folder, columns=2, wide=True)
    if plain := sorted(folder.glob("table.*")):
        comparison = compare(folder, metric="accuracy,macro_f1")
        for table in plain:
            table.write_text(
                comparison.render(FORMATS[table.suffix], **({"columns": 2} if table.suffix == ".tex" else {})), "utf-8"
            )


def markdown(rows: list[list[str]]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def read_table(study: str, profile: str) -> pd.DataFrame:
    """Read the cells that were run, each with `won` and `lost`: whether it differs significantly from the baseline."""
    cells = pd.read_csv(RESULTS / study / f"table-{profile}.csv", dtype={"published_quoted": str}).query("n > 0")
    differs = cells.p_holm < ALPHA
    return cells.assign(won=differs & (cells["diff"] > 0), lost=differs & (cells["diff"] < 0))


def leaderboard() -> str:
    study, columns = load_study("leaderboard"), {}
    for profile, encoders in (("quick", "Small encoder"), ("strong", "Larger encoders")):
        cells = read_table("leaderboard", profile).query("metric == 'macro_f1'")
        means = cells.pivot(index="dataset", columns="method", values="mean")[list(HEADLINE_ROWS)]
        for name, datasets in (("topic corpora", study.groups["topic"]), ("corpora", study.datasets)):
            columns[f"{encoders}, {len(datasets)} {name}"] = means.loc[datasets].mean()
    table = pd.DataFrame(columns).sort_values(list(columns)[-1], ascending=False)
    rows = [[HEADLINE_ROWS[method], *map(number, scores)] for method, scores in table.iterrows()]
    return markdown([["Mean macro-F1", *columns], *rows])


def papers() -> str:
    parts = (("pgpl-table2", "10 labels"), ("records", "Accuracy"), ("chorus", "Accuracy"))
    chosen = (read_table(study, "strong").query(f"column == {column!r}") for study, column in parts)
    cells = pd.concat(chosen, ignore_index=True)
    quoted = cells.published_quoted.map(lambda text: f" ({shifted(text, 2)})", na_action="ignore").fillna("")
    marks = cells.won.map({True: "\\*", False: ""}).mask(cells.lost, "†")
    cells["text"] = cells["mean"].map(number) + marks + quoted
    datasets = {"ag_news_small": "AG News", "imdb": "IMDB", "dbpedia_small": "DBpedia"}
    by_corpus = cells.groupby(["method", "dataset"]).text.first().unstack(fill_value="")
    texts = by_corpus.loc[cells.method.unique(), list(datasets)]
    rows = [[f"`{method}`".replace(", no names`", "`, no names"), *row] for method, row in texts.iterrows()]
    return markdown([["Accuracy % (quoted)", *datasets.values()], *rows])


def fine_tuned() -> str:
    """Set the fine-tuned runs beside the leaderboard's runs of the same methods on the same splits."""
    trained, quick = load_results(RESULTS / "fine-tuned"), load_results(RESULTS / "leaderboard")
    keys = ["dataset", "method", "seed"]
    paired = trained[keys].merge(quick.query("profile == 'quick'"), on=keys)
    tuned, frozen = (runs.pivot_table("macro_f1", "dataset", "method") for runs in (trained, paired))
    rows = [["Macro-F1", "Baseline, frozen", "Baseline, trained", "Best trained", "Rank correlation"]]
    for name, datasets in {**{f"`{each}`": [each] for each in tuned.index}, "All": tuned.index}.items():
        before, after = frozen.loc[datasets], tuned.loc[datasets]
        best = f"`{after.mean().idxmax()}` {number(after.mean().max())}"
        correlation = f"{rank_correlation(before.to_numpy(), after.to_numpy()):.2f}"
        rows.append([name, number(before.supervised.mean()), number(after.supervised.mean()), best, correlation])
    rows[-1][-1] += " ({:.2f} to {:.2f})".format(*rank_correlation_interval(frozen.to_numpy(), tuned.to_numpy()))
    return markdown(rows).replace(" -0", " −0").replace("(-", "(−")


PAGES = {README: leaderboard, ROOT / "docs/reference-results.md": papers, ROOT / "docs/leaderboard.md": fine_tuned}


def refreshed(page: Path) -> str:
    """Return the page, with the table after its `make tables` comment made anew."""
    before, marker, after = page.read_text("utf-8").partition("<!-- make tables -->\n\n")
    return before + marker + PAGES[page]() + after[after.index("\n\n") :]


if __name__ == "__main__":
    for packed in sorted(RESULTS.glob("*/packed")):
        rebuild(packed.parent)
    for page in PAGES:
        page.write_text(refreshed(page), "utf-8")
