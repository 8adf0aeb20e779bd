"""The last notes under a study's table, which say what it leaves out. Each function returns one note, or none."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from sstc_bench.reports.notes import listing
from sstc_bench.reports.table import Advised
from sstc_bench.runs.record import Record
from sstc_bench.studies.filling import Found
from sstc_bench.studies.planning import dataset_name


def other_profiles(found: Found, stored: Sequence[Record], profile: str) -> list[str]:
    """If the table is empty, name the other profiles that have stored runs."""
    others = sorted({record.profile for record in stored} - {profile})
    if any(found.values()) or not others:
        return []
    return [Advised.of(f"There are stored runs in {listing(others)}.", "--profile shows them.")]


def unmatched_runs(found: Found, stored: Sequence[Record], datasets: Sequence[str], folder: Path) -> list[str]:
    """Name the study's data sets that have stored runs, of which none fits a cell."""
    shown = {record.dataset for records in found.values() for record in records}
    unmatched = sorted({record.dataset for record in stored}.intersection(map(dataset_name, datasets)) - shown)
    if not unmatched:
        return []
    fact = f"The stored runs on {listing(unmatched)} have other samples or settings than this study."
    return [Advised.of(fact, f"`sstc-bench table {shlex.quote(str(folder))}` shows them.")]


def left_out(datasets: Sequence[str]) -> list[str]:
    """Name the data sets on which the added rows have no run."""
    return [f"Left out, since the added rows have no run there: {listing(datasets)}."] if datasets else []


def older_runs(found: Found, outdated: set[str]) -> list[str]:
    """Name the methods in the table whose runs are from an older version."""
    shown = {record.method for records in found.values() for record in records}
    if not outdated & shown:
        return []
    who = "All these runs" if outdated >= shown else f"The runs of {listing(sorted(outdated & shown))}"
    return [f"{who} are older than this version's code, defaults or models, so new runs may differ."]
