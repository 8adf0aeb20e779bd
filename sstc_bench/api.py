"""Run experiments, or load stored ones, as a DataFrame with a row per run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.data.load import DataLike
from sstc_bench.plugins.registry import MethodLike
from sstc_bench.runs.execute import execute
from sstc_bench.runs.folder import load_records
from sstc_bench.runs.plan import plan
from sstc_bench.runs.record import CALIBRATION, TITLES, Record, Request
from sstc_bench.targets import ONE_CLASS

DEFAULT_OUT = "sstc-results"
KEYS = ("dataset", "labels", "method", "seed", "profile", "settings")


def run(
    methods: MethodLike | Sequence[MethodLike],
    dataset: DataLike | Sequence[DataLike] = "demo",
    *,
    out: str | Path = DEFAULT_OUT,
    jobs: int | None = 1,
    threads: int = 1,
    scheduler: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Train and score each method on each data set, label budget and seed.

    A run is one method on one split of the data. Each run is stored in `out` as it ends, and is never done twice.

    Args:
        methods: Names as `sstc-bench list` shows them, or subclasses or instances of `Method`.
        dataset: One or several data sets. Each is a built-in name, a file, a folder, `hf:NAME`, a DataFrame, or what
            `load_dataset` returned.
        out: The folder in which runs are stored.
        jobs: How many runs to do at once. None chooses from the cores and the free memory.
        threads: How many CPU threads each run may use.
        scheduler: The address of a Dask scheduler, to do the runs on its cluster.
        **options: Any of the keywords below. They are the flags of `sstc-bench run`.

    Keyword Args:
        labels: How many texts keep their label: a count per class (10), a share ("10%"), a total ("total:100"), "all",
            or "given" for the data's own labelled set. A list runs several budgets.
        seeds: A count N, for the seeds 0 to N-1; or a list of seeds. The default is 6.
        profile: Which encoders read the texts and how much of them trains: "quick", "laptop" (the default), "strong" or
            "paper".
        baseline: A method that is run as well, to compare with. The default is "supervised", and None adds none.
        control: Whether to run each method a second time with no unlabelled texts.
        settings: The methods' settings, as in `{"pgpl.lam": 0.5}`. `all.KEY` sets it for every method that has it.
        plugins: Python files that define methods of your own.
        tuned: The `tuned.toml` that `tune` wrote. Its best settings are applied.
        classes: Descriptions of the classes, for methods that read them: a dict, or a table with the columns `label`
            and `description`.
        extras: What else to record: "curves" of test scores during training, and a t-SNE "projection".
        unlabeled: The unlabelled texts per class, or "all". "all+labeled" adds the labelled texts, without labels.
        dev: The labelled texts per class in the dev (validation) set, or "all" of the data's own dev file.
        holdout: Whether to score on rows held out from the training file, and leave the test file unused.
        imbalance: Which set gets imbalanced classes: "labeled", "unlabeled" or "both".
        imbalance_ratio: How many times fewer texts the smallest class gets. The default is 2.
        imbalance_shape: "step" shrinks half of the classes by that ratio. "tail" shrinks each more than the last.
        stray: "DATASET:SHARE" replaces that share of the unlabelled texts with texts from another data set.
        train_sample: Use at most this many training texts per class.
        train_total: Use about this many training texts in all, at the classes' own shares.
        test_sample: Score on at most this many test texts.
        language: The code of the texts' language, such as "de". By default it is detected.
        encoder: A Hub name, a folder or `api:NAME`, in place of the profile's encoders.
        views: Several frozen encoders to use side by side. `mask:NAME` marks a masked language model.
        template: A prompt such as "{text} Overall, it was {mask}." A text's vector is then the state at the mask.
        max_tokens: The most tokens to read of each text.
        keep: Which part of a longer text to read: "start", "end" or both "ends".
        window: How many tokens a frozen sentence encoder reads in one pass. A longer text takes several.
        pooling: How token vectors become one vector: "mean", "cls" or "last". The default is the model's own way.
        prefix: Text to put before each text, such as "query: " for E5.
        text_column: A file's column of texts, by name or by position from 1. Commas join several.
        label_column: Its column of labels, or a list of columns of 0 and 1 with one for each label.
        separator: What joins several labels in one cell, such as ";". "none" reads each cell as one class.
        no_header: Whether the first row is data.
        sheet: The sheet to read from a workbook.
        no_label: Labels that mean "unlabelled", such as "NA".
        keep_label: Labels that look like missing values, such as "NA", and are real classes.

    Returns:
        A row per run, with scores as fractions from 0 to 1. A run that failed has an `error` and no scores.

    Examples:
        >>> import sstc_bench
        >>> runs = sstc_bench.run("tfidf+svm", "demo", labels=5, seeds=2, baseline=None, out="results")
        >>> runs[["method", "labels", "seed"]]
              method labels  seed
        0  tfidf+svm      5     0
        1  tfidf+svm      5     1
        >>> bool(runs.accuracy.min() > 0.5)
        True
    """
    runs = plan(methods, dataset, **options)
    outcome = execute(runs, out, jobs, threads, scheduler)
    return _frame([_row(outcome.records.get(each.id) or outcome.failures[each.id]) for each in runs])


def load_results(folder: str | Path) -> pd.DataFrame:
    """Load the runs that are stored in a folder.

    Args:
        folder: The `out` folder of earlier runs.

    Returns:
        A row per finished run, with the same columns as `run` returns.

    Examples:
        >>> import sstc_bench
        >>> _ = sstc_bench.run("tfidf+svm", seeds=2, baseline=None, out="results")
        >>> sstc_bench.load_results("results").seed.tolist()
        [0, 1]
    """
    rows = [_row(record) for record in load_records(folder)[0]]
    return _frame(rows).sort_values(list(KEYS[:4]), ignore_index=True)


def _row(run: Request) -> dict[str, Any]:
    scores = {metric: run.score(metric) for metric in TITLES} if isinstance(run, Record) else {}
    return {"error": None, **dict(run), **scores, "control": run.protocol.control}


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    columns = [*KEYS[:5], *ONE_CLASS.metrics, "seconds", "settings", "id", "error", "control", *CALIBRATION]
    return pd.DataFrame(rows, columns=[*columns, "micro_f1", "exact_match"])
