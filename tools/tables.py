"""`make tables`: rebuild every table under results/ from its packed runs, and then the manual's figures from those.

A page asks for a section with two comments. What stands between them is replaced. The first names one of `SECTIONS`,
and gives its arguments as a shell would. `python -m tools.tables --pages` fills the pages alone, in seconds.

    <!-- make tables: by_dataset pgpl-table6 laptop Accuracy -->
    <!-- end -->
"""

import os
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from sstc_bench import compare, reproduce
from tools.sections import chart, claims, fine_tuned, grids, held_out, leaderboard, losses, methods, ohsumed, papers
from tools.sections.stored import RESULTS, ROOT

FORMATS = {".csv": "csv", ".md": "markdown", ".tex": "latex"}
SECTION = re.compile(r"(<!-- make tables: ([^>]*) -->\n).*?(<!-- end -->)", re.DOTALL)
SECTIONS: list[Callable[..., str]] = [
    claims.claims,
    fine_tuned.fine_tuned,
    grids.by_column,
    grids.by_dataset,
    grids.differences,
    grids.overview_output,
    held_out.held_out,
    held_out.held_out_laptop,
    leaderboard.headline,
    leaderboard.more_labels,
    leaderboard.ranking,
    leaderboard.strong_against_quick,
    losses.large_losses,
    methods.scores,
    ohsumed.ohsumed_output,
    ohsumed.ohsumed_profiles,
    ohsumed.ohsumed_verdict,
    papers.figure,
    papers.paper_commands,
    papers.poster,
    papers.poster_views,
    papers.table2,
    papers.table5,
]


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


def pages() -> list[Path]:
    every = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return [page for page in every if SECTION.search(page.read_text("utf-8"))]


def refreshed(page: Path) -> str:
    """Return the page with its sections made anew. A section's links start at the repository's root, with a slash."""
    by_name = {section.__name__: section for section in SECTIONS}

    def relative(link: re.Match[str]) -> str:
        return f"]({Path(os.path.relpath(ROOT / link[1], page.parent)).as_posix()}"

    def fill(found: re.Match[str]) -> str:
        name, *arguments = shlex.split(found[2])
        text = re.sub(r"\]\(/([^)#]+)", relative, by_name[name](*arguments))
        return f"{found[1]}\n{text}\n\n{found[3]}"

    return SECTION.sub(fill, page.read_text("utf-8"))


if __name__ == "__main__":
    if "--pages" not in sys.argv:
        for packed in sorted(RESULTS.glob("*/packed")):
            rebuild(packed.parent)
    if chart.is_stale():
        chart.draw()
    for each in pages():
        each.write_text(refreshed(each), "utf-8")
