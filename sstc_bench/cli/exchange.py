"""The commands `split` and `import`, which let another code base run on the same splits."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sstc_bench
from sstc_bench.cli import options as flag
from sstc_bench.cli.console import say
from sstc_bench.wording import counted


@flag.taking(flag.Budget, flag.Columns)
def split(
    out: Annotated[Path, Option(metavar="SPLITS", help="The folder to write.")],
    dataset: Annotated[str | None, Option(help="A name, a file, a folder or hf:NAME. The default is demo.")] = None,
    study: Annotated[str | None, Option(help="Write the splits that a new row of this study needs.")] = None,
    profile: Annotated[str | None, Option(help="With --study: the profile whose splits to write.")] = None,
    labels: Annotated[str | None, Option(help="Labelled texts: 10 per class, 10%, total:100, all or given.")] = None,
    seeds: Annotated[
        str | None, Option(help="A count (6), a list (3,7) or a range (10-19). The default is 6, or the study's.")
    ] = None,
    holdout: flag.Holdout = False,
    train_sample: Annotated[int | None, Option(help="Use at most this many training texts per class.")] = None,
    test_sample: Annotated[int | None, Option(help="Use at most this many test texts in all.")] = None,
    tuned: Annotated[Path | None, Option(metavar="FILE", help="Split as `run --tuned FILE` does.")] = None,
    **flags: Any,
) -> None:
    """Write the splits that `run` uses as CSV files, for another code base."""
    flags.update(holdout=holdout, train_sample=train_sample, test_sample=test_sample, study=study, profile=profile)
    folders = sstc_bench.export_splits(dataset, out, labels=labels, seeds=seeds, tuned=tuned, **flags)
    wrote = f"Wrote {counted(len(folders), 'split')} in {out}."
    say(f"{wrote} Put predictions.csv, with the columns row and predicted, in each.")


def import_(
    splits: Annotated[Path, Argument(metavar="SPLITS", help="The --out folder of `split`.")],
    method: Annotated[str, Option(help="What tables are to call the imported method.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Where to store the runs. The default is sstc-results, or results/STUDY."),
    ] = None,
    seeds: Annotated[
        str | None, Option(help="A count (6), a list (3,7) or a range (10-19). The default is all that were split.")
    ] = None,
    dataset: Annotated[str | None, Option(help="Where the data is, if it has moved.")] = None,
) -> None:
    """Score another program's predictions, SPLITS/seed-S/predictions.csv, and store them as a method's runs."""
    from sstc_bench.runs.exchange import read_study_manifest
    from sstc_bench.runs.options import command_line

    study = read_study_manifest(splits.expanduser())
    out = out or (Path("results") / Path(study.study).stem if study else Path("sstc-results"))
    records = sstc_bench.import_predictions(splits, method, out, seeds=seeds, dataset=dataset)
    hint = command_line(["table", str(out)], {})
    if study:
        hint = command_line(["reproduce", study.study], {"profile": study.profile, "out": out, "no_run": True})
    say(f"Stored {counted(len(records), 'run')} of {method} in {out}. See them with: {hint}")
