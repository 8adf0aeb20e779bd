"""`make tables`: rebuild every table under results/ from its packed runs, and then the README's from those."""

import csv
import re
from pathlib import Path

from sstc_bench import compare, reproduce
from sstc_bench.reports.cell import number
from sstc_bench.stats.paired import ALPHA
from sstc_bench.studies.study import shifted

ROOT = Path(__file__).parents[1]
RESULTS, README = ROOT / "results", ROOT / "README.md"
FORMATS = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
LEADERS, ALWAYS = 5, ("pgpl", "uda", "mixtext", "bert+svm", "supervised", "cotrain")
"""The rows of the leaderboard that the README shows."""
OURS = ("chorus", "protograph")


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


def leaderboard() -> str:
    text = (RESULTS / "leaderboard/table-quick.md").read_text("utf-8")
    tables = [
        [line[2:-2].split(" | ") for line in part.splitlines()] for part in re.findall(r"(?:^\|.*\n)+", text, re.M)
    ]
    rows = [
        ["Macro-F1", f"Mean rank of {len(ranked := tables[1][2:])}", "Mean gain", "Worst loss", "Collapses", "Seconds"]
    ]
    for place, (name, rank, _, gain, _, loss, _, collapses, _, seconds) in enumerate(tables[0][2:][: len(ranked)]):
        if place < LEADERS or name in ALWAYS:
            shown = re.sub(r"^[^,]+", r"`\g<0>`", name) + (" (ours)" if name.startswith(OURS) else "")
            rows.append([shown, rank, gain, loss, collapses, seconds])
    return markdown(rows)


def strong() -> str:
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for study, column in (("pgpl-table2", "10 labels"), ("records", "Accuracy"), ("chorus", "Accuracy")):
        with (RESULTS / study / "table-strong.csv").open(encoding="utf-8") as file:
            cells |= {(row["method"], row["dataset"]): row for row in csv.DictReader(file) if row["column"] == column}

    def text(method: str, dataset: str) -> str:
        if not (cell := cells.get((method, dataset))):
            return ""
        differs = cell["p_holm"] and float(cell["p_holm"]) < ALPHA
        mark = "" if not differs else "\\*" if float(cell["diff"]) > 0 else "†"
        return (
            number(float(cell["mean"]))
            + mark
            + (f" ({shifted(quoted, 2)})" if (quoted := cell["published_quoted"]) else "")
        )

    datasets = {"ag_news": "AG News", "imdb": "IMDB", "dbpedia": "DBpedia"}
    methods = ("supervised", "mixtext", "pgpl", "multimatch", "chorus")
    rows = [[f"`{method}`", *(text(method, dataset) for dataset in datasets)] for method in methods]
    return markdown([["Accuracy (published, quoted)", *datasets.values()], *rows])


def readme() -> str:
    """The README, with the table after each comment that names a function here made anew."""
    text = README.read_text("utf-8")
    for make in (leaderboard, strong):
        before, marker, after = text.partition(f"<!-- make tables: {make.__name__} -->\n\n")
        text = before + marker + make() + after[after.index("\n\n") :]
    return text


if __name__ == "__main__":
    for packed in sorted(RESULTS.glob("*/packed")):
        rebuild(packed.parent)
    README.write_text(readme(), "utf-8")
