"""The commands that hand splits out and bring predictions back."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sstc_bench
from sstc_bench.cli import options as flag
from sstc_bench.cli.console import say


@flag.taking(flag.Budget, flag.Columns)
def split(
    out: Annotated[Path, Option(metavar="SPLITS", help="The folder to write.")],
    dataset: Annotated[str, Option(help="A name, a file, a folder or hf:NAME.")] = "demo",
    labels: Annotated[str | None, Option(help="Labels per class: 10, 10% or all.")] = None,
    seeds: flag.Seeds = "6",
    holdout: flag.Holdout = False,
    train_sample: Annotated[int | None, Option(help="As in a study: training texts per class.")] = None,
    test_sample: Annotated[int | None, Option(help="As in a study: test texts in all.")] = None,
    tuned: Annotated[Path | None, Option(metavar="FILE", help="Split as `run --tuned FILE` does.")] = None,
    **flags: Any,
) -> None:
    """Write the splits that `run` uses as CSV files, for another code base."""
    flags.update(holdout=holdout, train_sample=train_sample, test_sample=test_sample)
    folders = sstc_bench.export_splits(dataset, out, labels=labels, seeds=seeds, tuned=tuned, **flags)
    say(f"Wrote {len(folders)} split(s) in {out}. Put predictions.csv, with the columns row and predicted, in each.")


def import_(
    splits: Annotated[Path, Argument(metavar="SPLITS", help="The --out folder of `split`.")],
    method: Annotated[str, Option(help="The name of the new row.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where results are stored.")] = Path("sstc-results"),
    seeds: Annotated[str | None, Option(help="N, or A,B or A-B. The default is all that were split.")] = None,
    dataset: Annotated[str | None, Option(help="Where the data is, if it has moved.")] = None,
) -> None:
    """Score SPLITS/seed-S/predictions.csv and store them as a row that is paired and tested like the others."""
    records = sstc_bench.import_predictions(splits, method, out, seeds=seeds, dataset=dataset)
    say(f"Stored {len(records)} run(s) of {method} in {out}. See them with: sstc-bench table {out}")
