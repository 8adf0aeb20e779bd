"""Train on the labelled rows of a table, and predict every row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files.classes import read_classes
from sstc_bench.data.files.columns import Columns, NoColumnError
from sstc_bench.data.files.folders import read_source
from sstc_bench.data.files.write import check_format, check_targets, write_table
from sstc_bench.errors import InputError, MethodError
from sstc_bench.labeling.estimate import Estimate
from sstc_bench.labeling.findings import Findings
from sstc_bench.labeling.marks import add_columns, earlier_round
from sstc_bench.labeling.model import Model, load_model
from sstc_bench.labeling.novelty import NoveltyDetector
from sstc_bench.labeling.start import chosen_method, corpus_of, reads_encoder
from sstc_bench.labeling.train import Trained, train
from sstc_bench.method import Method
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import controlled, explain
from sstc_bench.profiles import DEFAULT_PROFILE, Reading

MOST_TO_REVIEW = 2000


@dataclass
class Labelling:
    table: pd.DataFrame
    """Every row and column that came in, then `predicted`, `confidence` and the marks."""
    model: Model | None
    """None if there was nothing to learn from, and only rows to review were picked."""
    estimate: Estimate | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    """What the method chose by itself."""
    findings: list[str] = field(default_factory=list)
    why_no_estimate: str = ""

    def __str__(self) -> str:
        if self.model is None:
            return "\n".join(["Nothing was predicted, since fewer than two classes have a label.", *self.findings])
        method = self.model.method
        places = [self.model.moved.get(name, name) for name in method.profile.encoders]
        encoders = f"; encoder {', '.join(places)}" if reads_encoder(method) else ""
        lines = [f"Method {method.name}; profile {method.profile.name}{encoders}."]
        lines += [f"{key.replace('_', ' ').capitalize()}: {v}." for key, v in self.notes.items() if isinstance(v, str)]
        lines.append(str(self.estimate or self.why_no_estimate or "The accuracy was not estimated."))
        return "\n".join([*lines, *self.findings])


def label(
    source: str | Path | pd.DataFrame,
    out: str | Path | None = None,
    *,
    method: registry.MethodLike | None = None,
    profile: str = DEFAULT_PROFILE,
    save_model: str | Path | None = None,
    model: str | Path | Model | None = None,
    classes: str | Path | None = None,
    review: int | None = None,
    target_precision: float | None = None,
    folds: int = 5,
    seed: int = 0,
    threads: int = 1,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    **flags: Any,
) -> Labelling:
    """Train on a table's labelled rows and predict every row. The arguments are the flags of `sstc-bench label`.

    With `model`, nothing is trained and no labels are needed.
    """
    _check_numbers(folds, seed, threads, review, target_precision)
    columns, reading = Columns.take(flags), Reading.of(**flags)
    name = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)
    table = source.copy() if isinstance(source, pd.DataFrame) else read_source(Path(source).expanduser(), columns)
    table, chosen = earlier_round(table, is_round=bool(classes or review or target_precision))
    if out is not None:
        check_format(table, Path(out))
    check_targets([source, model, classes, *plugins], [out, save_model])
    rows = _rows(table, columns, name, is_saved=model is not None, may_lack_labels=bool(classes or review))
    try:
        if model is not None:
            saved = model if isinstance(model, Model) else load_model(model, plugins, reading.encoder)
            saved.threads = threads
            result, findings = _apply(Trained(saved, np.zeros(len(table), bool)), table, rows, seed)
            if result.estimate:
                result.findings.insert(0, "That estimate was made in training. These rows may differ from those.")
        else:
            unfitted = chosen_method(method, reading.to_profile(profile), settings, plugins)
            described = read_classes(Path(classes).expanduser()) if classes else {}
            if review and len({*filter(None, rows.labels), *described}) < 2 and not save_model:
                result, findings = _cover(unfitted, table, rows, seed, threads)
            else:
                corpus = corpus_of(rows, described, unfitted, name)
                result, findings = _apply(train(unfitted, corpus, chosen, folds, seed, threads), table, rows, seed)
        with controlled(seed, threads):
            if target_precision is not None:
                findings.accept(result.model.reliability if result.model else None, target_precision)
            if review is not None or chosen.any():
                findings.choose(review or 0)
    except (InputError, OSError):
        raise
    except (Exception, SystemExit) as error:
        raise MethodError(f"The method failed. {explain(error)}") from error
    if (reviewed := chosen & ~findings.open).any():
        findings.columns["reviewed"] = reviewed
    add_columns(table, findings.columns)
    if out is not None:
        write_table(table, Path(out).expanduser())
    if save_model is not None and result.model:
        result.model.save(save_model)
    return result


def _rows(table: pd.DataFrame, columns: Columns, name: str, is_saved: bool, may_lack_labels: bool) -> Rows:
    """Read the texts and, unless the model is saved, the labels. A table that may lack labels gets a label column."""
    texts = columns.texts(table, name)
    if not any(text.strip() for text in texts):
        raise InputError(f"Every text of {name} is empty. Check --text-column.")
    try:
        if not is_saved:
            return columns.rows(table, name)
    except NoColumnError as error:
        if not may_lack_labels:
            raise InputError(f"{error} To start with no labels, add --classes FILE or --review 30.") from None
        table["label"] = None
    return Rows(texts, [None] * len(texts))


def _apply(trained: Trained, table: pd.DataFrame, rows: Rows, seed: int) -> tuple[Labelling, Findings]:
    model = trained.model
    findings = Findings(rows, trained.survey or model.survey(rows.texts), seed)
    with controlled(seed, model.threads):
        findings.predict(model)
    findings.mark_suspects(trained.suspect)
    return Labelling(table, model, model.estimate, trained.notes, findings.said, trained.why_no_estimate), findings


def _cover(method: Method, table: pd.DataFrame, rows: Rows, seed: int, threads: int) -> tuple[Labelling, Findings]:
    method.prepare()
    with controlled(seed, threads):
        survey = NoveltyDetector(rows.texts, method.profile, reads_encoder(method)).survey(rows.texts, method.profile)
    findings = Findings(rows, survey, seed)
    return Labelling(table, None, findings=findings.said), findings


def _check_numbers(folds: int, seed: int, threads: int, review: int | None, target_precision: float | None) -> None:
    if folds == 1 or min(folds, seed, threads - 1) < 0:
        raise InputError("Give --folds of 0 or at least 2, --seed of 0 or more, and --threads of 1 or more.")
    if review is not None and not 1 <= review <= MOST_TO_REVIEW:
        raise InputError(f"--review is {review}. Give from 1 to {MOST_TO_REVIEW:,} rows.")
    if target_precision is not None and not 0 < target_precision < 1:
        raise InputError(f"--target-precision is {target_precision:g}. Give a share between 0 and 1, such as 0.95.")
    if target_precision is not None and not folds:
        raise InputError("--target-precision needs the cross-validation. Leave out --folds 0.")
