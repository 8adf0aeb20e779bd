"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from sstc_bench.errors import InputError

Profile = Annotated[str, Option(help="quick, laptop or paper.")]
Encoder = Annotated[str | None, Option(help="A Hub name or a folder, in place of the profile's encoder.")]
Template = Annotated[str | None, Option(help='Read each text at a mask token: "{text} Overall, it was {mask}."')]
Keep = Annotated[str | None, Option(help="The part of a long text to keep: start or end.")]
MaxTokens = Annotated[int | None, Option(help="Tokens to read of each text.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="METHOD.KEY=VALUE", help="A setting; all.KEY reaches every method.")
]
Plugins = Annotated[list[Path] | None, Option("--plugin", metavar="FILE.py", help="A file of your own methods.")]
Seeds = Annotated[int, Option(help="Run seeds 0 to N-1.")]
Jobs = Annotated[int | None, Option(help="Runs side by side. The default suits the cores and the memory.")]
Threads = Annotated[int, Option(help="Threads that one run trains with.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on an existing Dask cluster.")]
DryRun = Annotated[bool, Option("--dry-run", help="List the runs, and which are stored. Train nothing.")]
Format = Annotated[str, Option(help="text, csv, latex or markdown.")]
Metric = Annotated[str | None, Option(help="accuracy, macro_f1, macro_precision or macro_recall; commas for several.")]
Baseline = Annotated[str, Option(help="The method that the others are tested against, or none.")]
Test = Annotated[str, Option(help="The test behind the marks: ttest or wilcoxon.")]
TextColumn = Annotated[str | None, Option(help="The column of texts, if it has no usual name.")]
LabelColumn = Annotated[str | None, Option(help="The column of labels, if it has no usual name.")]


def parse_settings(assignments: list[str] | None) -> dict[str, str]:
    settings = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment} has no value. Write METHOD.KEY=VALUE, such as pgpl.lam=0.5.")
        settings[key.strip()] = value
    return settings
