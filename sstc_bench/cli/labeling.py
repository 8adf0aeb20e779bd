"""The command that labels a user's file."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sstc_bench
from sstc_bench.cli import options as flag
from sstc_bench.cli.console import say
from sstc_bench.errors import InputError
from sstc_bench.wording import counted


@flag.taking(flag.MethodOptions, flag.Reading, flag.Columns)
def label(
    file: Annotated[Path, Argument(help="A table whose rows with a blank label are to be labelled.")],
    out: Annotated[Path, Option(metavar="FILE", help="The copy to write: .xlsx, .csv, .tsv, .jsonl or .parquet.")],
    method: Annotated[str | None, Option(help="The method to train. The default is chorus.")] = None,
    profile: Annotated[
        str | None, Option(help="Which encoders to use: quick (the default), laptop, strong or paper.")
    ] = None,
    save_model: Annotated[Path | None, Option(metavar="FILE", help="Save the trained model here.")] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Apply a saved model. If its encoder has moved, add --encoder.")
    ] = None,
    folds: Annotated[int, Option(help="Cross-validation folds. 0 is faster, but estimates no accuracy.")] = 5,
    seed: Annotated[int, Option(help="The seed for training and for drawing rows.")] = 0,
    classes: flag.Classes = None,
    review: Annotated[
        int | None, Option(metavar="N", help="Pick the N rows whose labels would teach the model most.")
    ] = None,
    find: Annotated[
        str | None, Option(metavar="CLASS", help="Have --review pick the rows most likely to be of this class.")
    ] = None,
    audit: Annotated[
        int | None, Option(metavar="N", help="Pick N rows at random for you to label. They measure the accuracy.")
    ] = None,
    random_labels: Annotated[
        bool, Option("--random-labels", help="Declare that the labels already there were drawn at random.")
    ] = False,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Give the classes' shares for each value of a column; for dates, each month."),
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write the findings as a web page.")] = None,
    target_precision: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Mark as many predictions as possible as accepted, while this share of them, such as 0.95, is right.",
        ),
    ] = None,
    teacher: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="A language model that labels some rows first: a Hub name, api:NAME, or a table of its answers.",
        ),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the requests that would go to api: models.")] = False,
    force: Annotated[
        bool, Option("--force", help="Overwrite an existing file, even if someone may have worked in it.")
    ] = False,
    threads: flag.Threads = 1,
    **flags: Any,
) -> None:
    """Train on a file's labelled rows and write every row back with a predicted class."""
    reading = [flags[name] for name in flag.Reading.__annotations__ if name != "encoder"]
    if model and any((method, profile, classes, save_model, flags["settings"], *reading)):
        raise InputError("--model applies a saved model as it is. Leave out the flags that say how to train one.")
    flags.update(method=method, profile=profile or "quick", classes=classes, folds=folds, seed=seed, threads=threads)
    flags.update(save_model=save_model, model=model, review=review, target_precision=target_precision)
    flags.update(audit=audit, random_labels=random_labels, report=report, teacher=teacher, dry_run=dry_run)
    result = sstc_bench.label(file, out, find=find, by=by, force=force, **flags)
    if not dry_run:
        kept = f" The model is in {save_model}." if save_model else ""
        say(f"Wrote {counted(len(result.table), 'row')} to {out}.{kept}")
    print(result)
