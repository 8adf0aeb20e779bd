"""Find the user's copy of the files that a study's authors published."""

from collections.abc import Sequence
from pathlib import Path

from sstc_bench.errors import InputError
from sstc_bench.reports import notes
from sstc_bench.studies.study import Study


def folders_of(study: Study, given: Sequence[str]) -> list[str]:
    """Return the folders that `--dataset` names, or the study's within them."""
    found: list[str] = []
    for path in (Path(each).expanduser().absolute() for each in given):  # or a card of that name would be taken
        if not path.is_dir():
            raise InputError(f"There is no folder {path}. {how_to_give(study)}")
        inner = [path / name for name in study.datasets if (path / name).is_dir()]
        found += map(str, inner or [path])
    return found


def how_to_give(study: Study) -> str:
    return (
        f"This study runs on your copy of its authors' folders {notes.listing(study.datasets)}. {study.files} "
        "Give --dataset with one of them, or with the folder that holds them."
    )
