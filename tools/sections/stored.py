"""Read the committed results, and write their cells as Markdown."""

import functools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.profiles import PROFILES
from sstc_bench.reports.cell import number
from sstc_bench.stats.paired import ALPHA
from sstc_bench.studies.study import load_study, shifted

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "results"
TITLES = {
    "ag_news_small": "AG News",
    "imdb": "IMDB",
    "dbpedia_small": "DBpedia",
    "20newsgroups": "20 Newsgroups",
    "ohsumed": "Ohsumed",
}
study_of = functools.cache(load_study)


def markdown(rows: Iterable[Sequence[str]]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def title(dataset: str) -> str:
    return TITLES.get(dataset, f"`{dataset}`")


def with_verdicts(cells: pd.DataFrame) -> pd.DataFrame:
    """Add `won` and `lost`: whether a cell is significantly above or below what it was tested against."""
    differs = cells.p_holm < ALPHA
    return cells.assign(won=differs & (cells["diff"] > 0), lost=differs & (cells["diff"] < 0))


def stored_profiles(study: str) -> list[str]:
    """Return the profiles in which a study has a committed table."""
    return [profile for profile in PROFILES if (RESULTS / study / f"table-{profile}.csv").exists()]


def shown_profile(study: str) -> str:
    """Return the profile whose scores stand beside published ones: `laptop` if it is stored, since it trains layers."""
    return "laptop" if "laptop" in stored_profiles(study) else study_of(study).profile


@functools.cache
def read_table(study: str, profile: str = "") -> pd.DataFrame:
    """Return the cells of a study that were run, by default in the study's own profile."""
    path = RESULTS / study / f"table-{profile or study_of(study).profile}.csv"
    return with_verdicts(
        pd.read_csv(path, dtype={"published_quoted": str, "column": str, "labels": str}).query("n > 0")
    )


@functools.cache
def records(folder: str, dataset: str = "*") -> list[dict[str, Any]]:
    files = sorted((RESULTS / folder).glob(f"packed/{dataset}-*.parquet"))
    return [json.loads(each) for file in files for each in pd.read_parquet(file, columns=["record"]).record]


def mark(cell: Any) -> str:
    return "\\*" if cell.won else "†" if cell.lost else ""


def quoted(cell: Any) -> str:
    """Return a cell's published figure in percent, or nothing."""
    return "" if pd.isna(cell.published_quoted) else shifted(cell.published_quoted, 2).rstrip("*")


def score(cell: Any) -> str:
    """Return our mean with its mark, and any published figure in brackets."""
    return number(cell.mean) + mark(cell) + (f" ({quoted(cell)})" if quoted(cell) else "")
