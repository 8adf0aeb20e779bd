"""Export splits for another code base: those of one data set, or all that a study needs."""

import logging
import re
from pathlib import Path
from typing import Any

from sstc_bench.data.load import DataLike
from sstc_bench.errors import InputError, UnavailableError
from sstc_bench.plugins import registry
from sstc_bench.runs.exchange import MANIFEST, STUDY_MANIFEST, StudyManifest, read_study_manifest, write_splits
from sstc_bench.runs.experiment import Experiment, Planner
from sstc_bench.runs.options import Options, Seeds, as_list
from sstc_bench.storage.writing import write_text
from sstc_bench.studies.planning import Grid, dataset_name
from sstc_bench.studies.reference import check_splits, reference_splits
from sstc_bench.studies.study import Row, Study, load_study
from sstc_bench.studies.user_files import folders_of, how_to_give

OUTSIDE = "outside method"
logger = logging.getLogger(__name__)


def export_splits(
    dataset: DataLike | None = None,
    out: str | Path | None = None,
    *,
    study: str | Path | None = None,
    profile: str | None = None,
    seeds: Seeds | None = None,
    **flags: Any,
) -> list[Path]:
    """Write the splits that `run` would use as CSV files, so that another code base can train on them.

    Each seed gets a folder `out/seed-S`, with `labeled.csv`, `unlabeled.csv`, `dev.csv` and `test.csv`.

    Args:
        dataset: A data set, as for `run`. The default is "demo". With `study`, it selects some of the study's.
        out: The folder to write. It is required.
        study: A study's name or file. `out` then gets a folder of splits for each of its data sets and budgets.
        profile: With `study`, the profile whose splits to write, since some studies' budgets differ by profile.
        seeds: A count or a list of seeds. The default is 6, or the study's.
        **flags: `labels`, `tuned`, and the keywords of `run` that say how a file is read and split.

    Returns:
        The folder of each split.

    Examples:
        >>> import sstc_bench
        >>> [folder.as_posix() for folder in sstc_bench.export_splits("demo", "my-splits", labels=5, seeds=2)]
        ['my-splits/seed-0', 'my-splits/seed-1']
    """
    if out is None:
        raise InputError("Say where the splits go, with `out`.")
    if study is None:
        if profile:
            raise InputError("Splits do not depend on the profile, except in a study. Leave out --profile.")
        return write_splits("demo" if dataset is None else dataset, out, seeds=6 if seeds is None else seeds, **flags)
    if given := [
        name for name, value in flags.items() if value not in (None, False, 0, "0", "none") and name != "tuned"
    ]:
        raise InputError(f"A study says how its data is split. Leave out --{given[0].replace('_', '-')}.")
    loaded, folder = load_study(study), Path(out).expanduser()
    manifest = StudyManifest(study=str(study), profile=profile or loaded.profile, parts=[])
    earlier = read_study_manifest(folder) or manifest
    if (folder / MANIFEST).exists() or (earlier.study, earlier.profile) != (manifest.study, manifest.profile):
        raise InputError(f"{folder} holds other splits, whose predictions would not fit. Choose another --out.")
    datasets, written, problems = list(map(str, as_list(dataset or loaded.datasets_in(manifest.profile)))), [], []
    if loaded.files:
        if not dataset:
            raise InputError(how_to_give(loaded))
        datasets = folders_of(loaded, datasets)
    for name, each in _experiments(loaded, manifest.profile, datasets).items():
        budget = {key: value for key, value in vars(each.budget).items() if key != "control"}
        if each.budget.imbalance == "none":
            budget.update(imbalance_ratio=None, imbalance_shape=None)
        sample = dict(zip(("train_sample", "test_sample", "train_total"), each.sample, strict=True))
        try:
            _check_against_reference(loaded, each)
            chosen = loaded.seeds if seeds is None else seeds
            written += write_splits(
                each.dataset, folder / name, seeds=chosen, tuned=flags.get("tuned"), **budget, **sample
            )
            manifest.parts.append(name)
        except UnavailableError as error:
            problems.append(error)
    if not written:
        raise problems[0]
    for message in dict.fromkeys(map(str, problems)):
        logger.warning("Some splits are not written. %s", message)
    manifest.parts = list(dict.fromkeys([*earlier.parts, *manifest.parts]))
    write_text(folder / STUDY_MANIFEST, manifest.model_dump_json(indent=1) + "\n")
    return written


def _experiments(study: Study, profile: str, datasets: list[str]) -> dict[str, Experiment]:
    """Return an experiment for each distinct split that a new row of the study needs, by its folder's name."""
    alone = study.model_copy(update={"rows": [Row(method=OUTSIDE)]})
    absent = [OUTSIDE, *(row.method for row in study.rows)]
    found: dict[str, dict[object, tuple[str, Experiment]]] = {}
    for cell in Grid(alone, profile, registry.discover(), Options()).cells(datasets, absent):
        if each := cell.experiment:
            found.setdefault(dataset_name(each.dataset), {}).setdefault(
                (each.budget, each.sample), (cell.column.name, each)
            )
    return {
        re.sub(r"[^\w.%-]+", "-", f"{dataset}-{place}-{column}" if len(parts) > 1 else dataset): each
        for dataset, parts in found.items()
        for place, (column, each) in enumerate(parts.values(), 1)
    }


def _check_against_reference(study: Study, experiment: Experiment) -> None:
    if theirs := reference_splits(study.reference, experiment):
        corpus = (planner := Planner()).corpus(experiment.dataset, sample=experiment.sample)
        seed = min(theirs)
        check_splits(experiment.dataset, theirs, {seed: planner.split(corpus, experiment.budget, seed).digest})
