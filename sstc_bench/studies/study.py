"""The format of a study file. docs/studies.md describes each key."""

import re
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, Self

import pydantic

from sstc_bench.data.files.text import read_text
from sstc_bench.errors import InputError, unknown
from sstc_bench.reports.cell import NOT_IN_PERCENT
from sstc_bench.reports.entries import Outline
from sstc_bench.runs.options import Options
from sstc_bench.runs.record import TITLES

FOLDER = Path(__file__).parent


class When(Options):
    """Options that apply only in some profiles, or on some of the data sets."""

    profile: str | list[str] = []
    datasets: list[str] = []
    notes: list[str] = []

    def applies(self, profile: str, dataset: str) -> bool:
        profiles = [self.profile] if isinstance(self.profile, str) else self.profile
        return (not profiles or profile in profiles) and (not self.datasets or dataset in self.datasets)


class Reference(Options):
    """What a column of differences compares each row with."""

    method: str = ""
    """A method, which may name one of the row's settings, as in "{h1}". The default is the row's own method."""


class Row(Options):
    name: str = ""
    method: str = ""
    """A row without one holds published figures only."""
    datasets: list[str] = []
    profiles: list[str] = []
    control: str = ""
    """The name of the row that runs the same method with no pool.

    It is used to say how many labels the pool is worth.
    """

    @pydantic.model_validator(mode="after")
    def _named(self) -> Self:
        self.name = self.name or self.method
        if not self.name:
            raise ValueError("a row needs a method or a name")
        return self


class Column(Options):
    name: str
    metric: str = "accuracy"
    against: list[Reference] = []
    """If given, the column shows each row's difference from the best of these."""
    tested: bool = True
    """False leaves out the significance marks, for scores that another column tests."""
    classifier: str = ""
    """Takes the place of `{classifier}` in a row's method."""
    datasets: list[str] = []
    """The study's data sets that have this column. By default all do."""

    def method_of(self, row: Row) -> str:
        return row.method.replace("{classifier}", self.classifier)

    @pydantic.field_validator("metric")
    @classmethod
    def _known(cls, metric: str) -> str:
        if metric not in (*TITLES, "silhouette") and not metric.startswith(("recall:", "error:")):
            raise unknown("metric", metric, (*TITLES, "silhouette", "recall:CLASS", "error:SOURCE"))
        return metric


class Figure(pydantic.BaseModel, extra="forbid", coerce_numbers_to_str=True):
    kind: Literal["projection", "curves", "columns"]
    x: str = ""
    curves: dict[str, str] = {}
    """A recorded curve, or `error:SOURCE`, and the title of its axis."""


class Study(Options):
    """A table of rows and columns on some data sets.

    Its options are overridden by `when`, then a row, then a column.
    """

    title: str
    datasets: list[str] = pydantic.Field(min_length=1)
    files: str = ""
    """If the data sets are folders that the user must bring: what each holds, and where to get it."""
    stand_ins: dict[str, str] = {}
    """For a large data set, a smaller one that replaces it in every profile but `paper`.

    It takes over the large one's rows, `when` and published figures.
    """
    featurizer_stand_ins: dict[str, str] = {}
    """For a featurizer that may not be available, the one that then runs in its place."""
    rows: list[Row] = pydantic.Field(min_length=1)
    columns: list[Column] = pydantic.Field([Column(name="Accuracy")], min_length=1)
    baseline: str = ""
    claim: str = ""
    """A row that a second table tests against each of the others."""
    profile: str = "quick"
    seeds: pydantic.PositiveInt = 6
    when: list[When] = []
    layout: Literal["beside", "below", "classes", "suite"] = "beside"
    groups: dict[str, list[str]] = {}
    """Named groups of data sets. The layout `suite` also ranks the methods within each group."""
    reference: str = ""
    """The name of a folder of runs that ships with the package. An added method is ranked against those runs."""
    contrast: tuple[str, str] | None = None
    """Two columns. The notes say whether the second changes the rows' scores, or their order."""
    figure: Figure | None = None
    source: str = ""
    published: dict[str, dict[str, list[str] | dict[str, str]]] = {}
    """By data set and row: a figure for each column, as printed."""
    published_as: Literal["percent", "fraction"] = "percent"
    notes: list[str] = []
    needs: str = ""
    """What to install, said when some cell was not run."""

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        names, columns = [row.name for row in self.rows], [column.name for column in self.columns]
        if len(set(names)) < len(names) or len(set(columns)) < len(columns):
            raise ValueError("two rows or two columns have one name; give each its own")
        controls = [row.control for row in self.rows]
        quoted = [name for rows in self.published.values() for name in rows]
        for name in filter(None, [self.baseline, self.claim, *controls, *quoted]):
            if name not in names:
                raise unknown("row", name, names)
        for name in set(self.contrast or ()) - set(columns):
            raise unknown("column", name, columns)
        for name in set(self.stand_ins).union(*(column.datasets for column in self.columns)) - set(self.datasets):
            raise unknown("data set of this study", name, self.datasets)
        if any("{classifier}" in row.method for row in self.rows) and not all(c.classifier for c in self.columns):
            raise ValueError("a row's method has {classifier}, so each column needs a `classifier`")
        if self.published and not self.source:
            raise ValueError("published figures need a `source`")
        for rows in self.published.values():
            for name, figures in rows.items():
                if isinstance(figures, list):
                    if len(figures) > len(columns):
                        raise ValueError(f"{name} has more published figures than there are columns")
                    rows[name] = dict(zip(columns, figures, strict=False))
        if self.figure and self.figure.kind == "columns" and not all(name.isdigit() for name in columns):
            raise ValueError("a figure of the columns needs numbers as their names")
        if any(controls) and not all((column.labels or "").isdigit() for column in self.columns):
            raise ValueError("a row with a `control` needs columns that each give `labels` as a count")
        return self

    def outline(self, **further: Any) -> Outline:
        controls = {row.name: row.control for row in self.rows if row.control}
        return Outline(**self.model_dump(include=set(Outline.__annotations__)), controls=controls, **further)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(column.method_of(row) for row in self.rows for column in self.columns if row.method))

    def rename_rows(self, names: Mapping[str, str]) -> None:
        """Give rows new names, wherever the study refers to them."""
        for row in self.rows:
            row.name, row.control = names.get(row.name, row.name), names.get(row.control, row.control)
        self.baseline, self.claim = names.get(self.baseline, self.baseline), names.get(self.claim, self.claim)
        for dataset, rows in self.published.items():
            self.published[dataset] = {names.get(name, name): figures for name, figures in rows.items()}

    def datasets_in(self, profile: str) -> list[str]:
        return [name if profile == "paper" else self.stand_ins.get(name, name) for name in self.datasets]

    def listed_as(self, dataset: str) -> str:
        """Return the data set that this one stands in for, or else its own name."""
        return next((name for name, stand_in in self.stand_ins.items() if stand_in == dataset), dataset)

    def cases(self, profile: str, dataset: str) -> list[When]:
        return [case for case in self.when if case.applies(profile, self.listed_as(dataset))]

    def published_on(self, dataset: str) -> dict[str, list[str] | dict[str, str]]:
        return self.published.get(self.listed_as(dataset), {})

    def quoted(self, dataset: str, row: str, column: str) -> str:
        """Return a published figure in the table's unit, with the digits that were printed."""
        printed = dict(self.published_on(dataset).get(row, {})).get(column, "")  # type: ignore[arg-type]
        is_percent = all(each.metric not in NOT_IN_PERCENT for each in self.columns if each.name == column)
        return shifted(printed, 2) if self.published_as == "fraction" and is_percent else printed


def shifted(text: str, places: int) -> str:
    """Move the decimal point of each number in a text to the right."""
    return re.sub(r"\d*\.?\d+", lambda number: f"{Decimal(number[0]).scaleb(places):f}", text)


def built_in() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


def load_study(name: str | Path) -> Study:
    path = FOLDER / f"{name}.toml" if name in built_in() else Path(name).expanduser()
    if not path.is_file():
        raise unknown("study", str(name), built_in(), "The path of a study file works too.")
    try:
        return Study.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {error}. Correct it.") from None
    except pydantic.ValidationError as error:
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")  # a typo explains the rest
        place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
        reason = "no such key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        where = f"{path}, at {place}" if place else path
        raise InputError(f"In {where}: {reason.rstrip('.')}. See docs/studies.md.") from None
