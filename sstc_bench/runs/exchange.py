"""Hand the exact splits to another code base, and bring its predictions back as ordinary records."""

import csv
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
from filelock import FileLock

from sstc_bench.data.corpus import Corpus
from sstc_bench.data.files.columns import Columns, cell_text
from sstc_bench.data.files.label_forms import LabelForm
from sstc_bench.data.files.read import read_table
from sstc_bench.data.load import DataLike
from sstc_bench.data.split import Split
from sstc_bench.errors import InputError
from sstc_bench.plugins import registry
from sstc_bench.runs.experiment import Planner
from sstc_bench.runs.folder import ResultsFolder
from sstc_bench.runs.options import Options, Seeds, seed_list
from sstc_bench.runs.plan import by_budget
from sstc_bench.runs.record import Predictions, Record, format_for
from sstc_bench.runs.run import data_info, protocol_of, split_info
from sstc_bench.runs.score import as_columns
from sstc_bench.runs.tuning_file import load_tuned
from sstc_bench.storage.digests import digest
from sstc_bench.storage.writing import atomic, write_text
from sstc_bench.targets import all_codes, codes_of

MANIFEST, STUDY_MANIFEST = "splits.json", "study.json"
IMPORTED = "imported"
"""The profile of an imported record. We cannot know how it read the texts."""
logger = logging.getLogger(__name__)


class Manifest(pydantic.BaseModel):
    """All that `import` needs to make the splits again. It holds no label."""

    format_version: int = 1
    source: str
    text_column: str | None = None
    label_column: str | None = None
    layout: dict[str, Any] = {}
    fixed_test: bool | str = False
    """The rule of `with_fixed_test` that set test rows aside, if any. True means "position"."""
    options: Options
    classes: list[str]
    splits: dict[int, str]
    """The hash of each seed's split."""


class StudyManifest(pydantic.BaseModel):
    """The splits of a study: a folder of plain splits for each data set and budget."""

    study: str
    profile: str
    parts: list[str]


def write_splits(
    dataset: DataLike,
    out: str | Path,
    *,
    labels: str | int | None = None,
    seeds: Seeds = 6,
    tuned: str | Path | None = None,
    **flags: Any,
) -> list[Path]:
    """Write `out/seed-S/{labeled,dev,unlabeled,test}.csv`. `flags` say how to read and split, as for `run`."""
    planner = Planner(columns := Columns.take(flags), fixed_test="" if tuned is None else load_tuned(tuned).test_rows)
    chosen, *more = by_budget(labels, **flags)
    if more:
        raise InputError("A folder of splits has one label budget. Give each --labels its own --out.")
    corpus = planner.corpus(dataset, sample=chosen.to_sample())
    splits = {seed: planner.split(corpus, chosen.to_budget(), seed) for seed in seed_list(seeds)}
    if ((folder := Path(out).expanduser()) / STUDY_MANIFEST).exists():
        raise InputError(f"{folder} holds the splits of a study. Choose another --out.")
    is_path = isinstance(dataset, str | Path) and Path(dataset).expanduser().exists() and not corpus.citation
    manifest = Manifest(
        source=str(Path(str(dataset)).expanduser().absolute()) if is_path and dataset != "demo" else corpus.source,
        text_column=columns.text,
        label_column=columns.label,
        layout={key: getattr(columns, key) for key in ("no_header", "sheet", "no_label", "keep_label", "separator")},
        fixed_test=planner.fixed_test or False,
        options=chosen,
        classes=corpus.classes,
        splits={seed: split.digest for seed, split in splits.items()},
    )
    if (folder / MANIFEST).exists():
        earlier = _read_manifest(folder)
        again = {seed: planner.split(corpus, chosen.to_budget(), seed).digest for seed in earlier.splits}
        if again != earlier.splits or (earlier.options.to_budget(), earlier.source) != (
            chosen.to_budget(),
            manifest.source,
        ):
            raise InputError(f"{folder} holds other splits, whose predictions would not fit. Choose another --out.")
        manifest.splits = earlier.splits | manifest.splits
    for seed, split in splits.items():
        _write_split(folder / f"seed-{seed}", corpus, split)
    write_text(folder / MANIFEST, manifest.model_dump_json(indent=1, exclude_none=True) + "\n")
    return [folder / f"seed-{seed}" for seed in splits]


def _write_split(folder: Path, corpus: Corpus, split: Split) -> None:
    def write(name: str, header: list[str], rows: Iterable[Iterable[Any]]) -> None:
        with atomic(folder / f"{name}.csv") as partial, partial.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([header, *rows])

    for name, part, rows in (("labeled", corpus.train, split.labeled), ("dev", corpus.dev_source, split.dev)):
        labels = corpus.target.named(corpus.target.truth(part.labels[rows]), corpus.classes)
        cells = [json.dumps(each, ensure_ascii=False) if isinstance(each, list) else each for each in labels]
        write(name, ["row", "text", "label"], zip(rows, (part.texts[row] for row in rows), cells, strict=True))
    write("unlabeled", ["row", "text"], zip(split.unlabeled, split.pool_texts(corpus), strict=True))
    write("test", ["row", "text"], ((row, split.scored.texts[row]) for row in split.test))


def _read_manifest(folder: Path) -> Manifest:
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, pydantic.ValidationError):
        raise InputError(f"{folder} has no readable {MANIFEST}. Give the --out folder of `sstc-bench split`.") from None
    if manifest.format_version > 1:
        raise InputError(f"{folder} is from a newer sstc-bench. Upgrade to read it.")
    return manifest


def import_predictions(
    splits: str | Path, method: str, out: str | Path, *, seeds: Seeds | None = None, dataset: DataLike | None = None
) -> list[Record]:
    """Score another program's predictions, and store them as the runs of a method.

    Every file is checked first. If one is wrong, nothing is stored.

    Args:
        splits: The folder that `export_splits` wrote. Each `seed-S` in it needs a `predictions.csv` with the columns
            `row` and `predicted`.
        method: What tables are to call the method.
        out: The folder of results to store the runs in.
        seeds: A count or a list of the seeds to import. The default is all that were exported.
        dataset: The data set, if its file has moved or it was a DataFrame.

    Returns:
        The stored runs.

    Examples:
        >>> import pandas as pd, sstc_bench
        >>> (folder,) = sstc_bench.export_splits("demo", "splits", seeds=1)
        >>> test = pd.read_csv(folder / "test.csv")
        >>> test.assign(predicted="stats")[["row", "predicted"]].to_csv(folder / "predictions.csv", index=False)
        >>> [run.method for run in sstc_bench.import_predictions("splits", "always-stats", "imported")]
        ['always-stats']
    """
    folder, method = Path(splits).expanduser(), method.strip()
    if method in ("", "none", *registry.discover()):
        raise InputError(f"An imported row cannot be called {method!r}. Call it {method or 'my'}-external.")
    if not (study := read_study_manifest(folder)):
        return _store(_scored(folder, method, seeds, dataset), ResultsFolder(out))
    parts = [folder / Path(part).name for part in study.parts]
    if not (done := [part for part in parts if any(part.glob("seed-*/predictions.csv"))]):
        raise InputError(f"{folder} has no predictions yet. Write them as {parts[0]}/seed-0/predictions.csv and so on.")
    if left := [part.name for part in parts if part not in done]:
        logger.warning("There are no predictions for %s, where the row will be missing.", _some(left))
    return _store([run for part in done for run in _scored(part, method, seeds, dataset)], ResultsFolder(out))


def read_study_manifest(folder: Path) -> StudyManifest | None:
    """Return what `split --study` wrote, or None for a folder of plain splits."""
    try:
        return StudyManifest.model_validate_json((folder / STUDY_MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except pydantic.ValidationError:
        raise InputError(f"{folder / STUDY_MANIFEST} is damaged. Delete it, and split the study again.") from None


def _scored(
    folder: Path, method: str, seeds: Seeds | None, dataset: DataLike | None
) -> list[tuple[Record, Predictions]]:
    manifest = _read_manifest(folder)
    numbers = list(manifest.splits) if seeds is None else seed_list(seeds)
    if strangers := set(numbers) - set(manifest.splits):
        raise InputError(f"{folder} has no seed {min(strangers)}. Its seeds are {_some(sorted(manifest.splits))}.")
    if dataset is None and not manifest.source:
        raise InputError(f"The splits in {folder} came from a DataFrame. Give it again as `dataset`.")
    columns = Columns(manifest.text_column, manifest.label_column, **manifest.layout)
    columns = columns.with_classes(manifest.classes)
    planner = Planner(columns, fixed_test="position" if manifest.fixed_test is True else manifest.fixed_test or "")
    sample, budget = manifest.options.to_sample(), manifest.options.to_budget()
    corpus = planner.corpus(manifest.source if dataset is None else dataset, sample=sample)

    runs = []
    for seed in numbers:
        split = planner.split(corpus, budget, seed)
        if split.digest != manifest.splits[seed]:
            raise InputError(f"{corpus.name} is not the data that {folder} was split from. Give that with --dataset.")
        predicted = _read_predictions(folder / f"seed-{seed}" / "predictions.csv", split.test, corpus)
        predictions = Predictions(split.test, corpus.target.truth(split.scored.labels[split.test]), predicted)
        record = Record(
            format_version=format_for(corpus.target),
            id=digest(IMPORTED, method, corpus.name, split.digest),
            method=method,
            dataset=corpus.name,
            labels=budget.labels or corpus.default_labels,
            seed=seed,
            profile=IMPORTED,
            imported=True,
            protocol=protocol_of(budget, corpus.default_unlabeled),
            sample=sample[:2],
            train_total=sample.train_total,
            data=data_info(corpus),
            split=split_info(split),
            **corpus.target.scored(predictions.label, predicted, corpus.classes),
        )
        runs.append((record, predictions))
    return runs


def _store(runs: Sequence[tuple[Record, Predictions]], results: ResultsFolder) -> list[Record]:
    results.check_writable()
    with FileLock(
        results.folder / ".locks" / "import.lock"
    ):  # of two imports of one name, the second must see the first
        return _store_new(runs, results)


def _store_new(runs: Sequence[tuple[Record, Predictions]], results: ResultsFolder) -> list[Record]:
    earlier = {record.id: found for record, _ in runs if (found := results.get(record.id))}
    for record, predictions in runs:
        found = earlier.get(record.id, record)
        same = np.array_equal((found.predictions or predictions).predicted, predictions.predicted)
        if found.metrics != record.metrics or not same:
            raise InputError(
                f"{results.folder} already has other predictions of {record.method} for seed {record.seed}. "
                "Give these another --method name, or another --out."
            )
    for record, predictions in runs:
        if record.id not in earlier:
            results.put(record, as_columns(predictions, record.data))
    return [found for record, _ in runs if (found := results.get(record.id))]


def _some(items: Sequence[object]) -> str:
    return ", ".join(map(repr, items[:5])) + (f" and {len(items) - 5:,} more" if len(items) > 5 else "")


def _whole(text: str) -> str:
    """Turn 7.0, as spreadsheets and pandas write it, back into 7."""
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", text)


def _read_predictions(path: Path, test_rows: np.ndarray, corpus: Corpus) -> np.ndarray:
    """Read the class, or the labels, of each test row, in the order of `test_rows`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Write its columns row and predicted, or give other --seeds.")
    table = read_table(path, lambda name: name.strip().lower() in ("row", "predicted"))
    names = [str(name).strip().lower() for name in table.columns]
    if (names.count("row"), names.count("predicted")) != (1, 1):
        raise InputError(f"{path} needs one column named row and one named predicted. It has {_some(names)}.")
    rows = [_whole(cell_text(cell, str(path)).strip()) for cell in table.iloc[:, names.index("row")]]
    classes, labels = (
        corpus.classes,
        [_label(cell, corpus, str(path)) for cell in table.iloc[:, names.index("predicted")]],
    )
    wanted, counts = [str(row) for row in test_rows], Counter(rows)
    blank = [row for row, label in zip(rows, labels, strict=True) if not label]
    strangers, missing = sorted(set(rows) - set(wanted)), [row for row in wanted if row not in counts] + blank
    for found, problem, remedy in (
        (strangers, "has rows that are not in test.csv", "Copy the row numbers from this seed's test.csv."),
        ([row for row, count in counts.items() if count > 1], "repeats rows", "Keep one prediction for each."),
        (
            missing,
            "has no prediction for rows",
            "Predict every row of test.csv." + " Write [] for no label." * corpus.target.several,
        ),
        (sorted(all_codes(labels) - set(classes)), "has unknown labels", f"Use the class names: {_some(classes)}."),
    ):
        if found:
            raise InputError(f"{path} {problem}: {_some(found)}. {remedy} Nothing was stored.")
    by_row = {row: codes_of(label) if corpus.target.several else label for row, label in zip(rows, labels, strict=True)}
    return corpus.target.numbered([by_row[row] for row in wanted], classes)


def _label(cell: Any, corpus: Corpus, source: str) -> str:
    """Read one prediction, or "" for a blank. Several labels are a list, or are joined with semicolons."""
    if corpus.target.several:
        form = LabelForm(";")
        return form.codes(parts) if (parts := form.parts(cell, source)) else ""
    label = cell_text(cell, source).strip()
    return label if label in corpus.classes else _whole(label)
