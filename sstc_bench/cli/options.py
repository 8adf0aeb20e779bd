"""The flags that several commands share, alone or in groups."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sstc_bench.errors import InputError

Profile = Annotated[
    str, Option(help="Which encoders to use, and how much of them trains: quick, laptop, strong or paper.")
]
Plugins = Annotated[list[Path] | None, Option("--plugin", metavar="FILE.py", help="A file of your own methods.")]
Seeds = Annotated[str, Option(metavar="N|A,B|A-B", help="Seeds 0 to N-1, or a list of seeds and ranges.")]
Methods = Annotated[str, Option(help="Methods as `list` names them, separated by commas.")]
Datasets = Annotated[str, Option(help="Built-in data sets, files, folders or hf:NAME, separated by commas.")]
Labels = Annotated[
    str | None,
    Option(
        help="How many texts keep their label: 10 per class, 10%, total:100, all, or given for the "
        "data's own labelled set. Commas separate several."
    ),
]
Holdout = Annotated[
    bool, Option("--holdout", help="Score on rows held out from the training data, and leave the test set unused.")
]
Classes = Annotated[Path | None, Option(metavar="FILE", help="A table with the columns label and description.")]
Tuned = Annotated[Path | None, Option(metavar="FILE", help="The tuned.toml that `tune` wrote.")]
Results = Annotated[Path, Argument(metavar="DIR", help="The --out folder of earlier runs.")]
Threads = Annotated[int, Option(help="Threads that one run trains with.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only list the runs, and count their requests to api: models.")]
Format = Annotated[str, Option(help="text, csv, latex or markdown.")]
Baseline = Annotated[str, Option(help="The method that the others are tested against, or none.")]
Test = Annotated[str, Option(help="The significance test: crossed (over seeds and test texts), ttest or wilcoxon.")]
TextColumn = Annotated[str | None, Option(help="The column of texts, by name or position; commas join several.")]


class Reading:
    """How texts are read."""

    language: Annotated[
        str | None, Option(metavar="CODE", help="The texts' language, such as en or de. By default it is detected.")
    ] = None
    encoder: Annotated[
        str | None, Option(help="An encoder in place of the profile's: a Hub name, a folder or api:NAME.")
    ] = None
    template: Annotated[
        str | None, Option(help='A prompt whose mask gives the vector of a text: "{text} Overall, it was {mask}."')
    ] = None
    keep: Annotated[str | None, Option(help="The part of a long text to keep: start, end or ends.")] = None
    max_tokens: Annotated[int | None, Option(help="The most tokens to read of each text.")] = None
    window: Annotated[int | None, Option(help="How many tokens a frozen sentence encoder reads in one pass.")] = None
    pooling: Annotated[str | None, Option(help="mean, cls or last, in place of the model's own pooling.")] = None
    prefix: Annotated[str | None, Option(help='Put before each text, such as "query: " for E5.')] = None
    views: Annotated[
        str | None,
        Option(
            metavar="MODEL,mask:MODEL",
            help="Several frozen encoders to use together. mask: marks a masked language model.",
        ),
    ] = None


class Budget:
    """What a split holds besides its labels."""

    unlabeled: Annotated[
        str | None,
        Option(help="Unlabelled texts per class, or all. all+labeled adds the labelled texts, without labels."),
    ] = None
    dev: Annotated[str, Option(help="Labelled validation texts per class, or all of the data's dev file.")] = "0"
    imbalance: Annotated[str, Option(help="Make the classes imbalanced in this set: labeled, unlabeled or both.")] = (
        "none"
    )
    imbalance_ratio: Annotated[
        float | None,
        Option(metavar="R", help="With --imbalance, the smallest class gets R times fewer texts. The default is 2."),
    ] = None
    imbalance_shape: Annotated[
        str | None, Option(help="step shrinks half of the classes; tail shrinks each more than the last.")
    ] = None
    stray: Annotated[
        str | None,
        Option(
            metavar="DATASET:SHARE", help="Replace this share of the unlabelled texts with texts of another data set."
        ),
    ] = None


class Columns:
    """How a user's file is laid out."""

    text_column: TextColumn = None
    label_column: Annotated[
        str | None,
        Option(help="The column of labels, by name or position. For a column of 0 and 1 per label, give a,b,c."),
    ] = None
    separator: Annotated[
        str | None,
        Option(
            metavar="TEXT", help="What joins several labels in a cell, such as ';'. none reads a cell as one class."
        ),
    ] = None
    no_header: Annotated[bool, Option("--no-header", help="The first row is data; columns go by position.")] = False
    sheet: Annotated[str | None, Option(help="The sheet of a workbook to read.")] = None
    no_label: Annotated[str | None, Option(metavar="VALUE", help="Labels that mean 'unlabelled', such as NA.")] = None
    keep_label: Annotated[
        str | None, Option(metavar="VALUE", help="Labels such as NA that are classes, not missing values.")
    ] = None


class Workers:
    """Where runs are done."""

    jobs: Annotated[
        int | None, Option(help="How many runs to do at once. The default suits the cores and the memory.")
    ] = None
    threads: Threads = 1
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on an existing Dask cluster.")] = None


class Testing:
    """What a table tests."""

    metric: Annotated[
        str | None,
        Option(
            help="One or more of accuracy, micro_f1, macro_f1, exact_match, macro_precision, "
            "macro_recall, ece and log_loss."
        ),
    ] = None
    baseline: Baseline = "supervised"
    test: Test = "crossed"


class Paper:
    """How a LaTeX table fits its page."""

    columns: Annotated[int, Option(help="For LaTeX: 2 fits one column of a two-column page.")] = 1
    wide: Annotated[bool, Option("--wide", help="With --columns 2: a table* across both columns.")] = False
    bare: Annotated[bool, Option("--bare", help="For LaTeX: the tabular alone.")] = False


class MethodOptions:
    """Methods' settings, and files of further methods."""

    settings: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="METHOD.KEY=VALUE", help="Change a method's setting. all.KEY changes it for every method."
        ),
    ] = None
    plugins: Plugins = None


def taking(*groups: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add the flags of these groups to a command. It gets them as `**flags`, ready for the Python API."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**flags: Any) -> None:
            if MethodOptions in groups:
                flags.update(settings=parse_settings(flags["settings"]), plugins=flags["plugins"] or ())
            command(**flags)

        *own, _ = inspect.signature(command).parameters.values()
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=getattr(group, name), annotation=kind)
            for group in groups
            for name, kind in group.__annotations__.items()
        ]
        vars(wrapper)["__signature__"] = inspect.Signature([*own, *shared])
        wrapper.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
        return wrapper

    return decorate


def pop(group: type, flags: dict[str, Any]) -> dict[str, Any]:
    """Remove a group's flags from a command's, and return them."""
    return {name: flags.pop(name) for name in group.__annotations__}


def parse_settings(assignments: list[str] | None) -> dict[str, str]:
    settings = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write METHOD.KEY=VALUE, such as pgpl.lam=0.5.")
        if key.strip() in settings:
            raise InputError(f"--set {key.strip()} is given twice. To compare both, run twice with one --out.")
        settings[key.strip()] = value
    return settings
