"""Put into sentences what `label` did, what it found, and what the user should do next."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.data.files.label_forms import LabelForm
from sstc_bench.labeling.rounds.marks import Marks
from sstc_bench.labeling.rounds.sheet import Sheet
from sstc_bench.labeling.rows import Pile
from sstc_bench.labeling.training import Trained
from sstc_bench.runs.options import command_line
from sstc_bench.targets.calibration import FEWEST_LABELED
from sstc_bench.wording import counted

GOOD_ENOUGH = 0.85
"""Below this estimated accuracy, the summary suggests a slower profile."""


def opening(pile: Pile, trained: Trained | None, is_saved: bool, is_several: bool) -> str:
    if trained is None:
        if is_several:
            return f"Nothing was predicted. That needs {FEWEST_LABELED} labelled rows, and two different labels."
        return "Nothing was predicted, since fewer than two classes have a label."
    model, predicted = trained.model, counted(int((pile.has_text & ~pile.labeled).sum()), "unlabelled row")
    if is_saved:
        return f"The saved {model.method.name} model predicted {predicted}."
    labels = (
        counted(int(pile.labeled.sum()), "labelled row" if is_several else "label")
        if pile.labeled.any()
        else "their names alone"
    )
    taught = f" Teacher: {teacher}." if (teacher := trained.notes.get("teacher")) else ""
    learned = f"{len(model.classes):,} {'labels' if is_several else 'classes'}"
    return f"{model.method.name} learned {learned} from {labels}, and predicted {predicted}.{taught}"


def accuracy(trained: Trained | None, has_drawn: bool) -> list[str]:
    """State the estimate and its limits, or why there is none. `has_drawn` says that this command drew an audit."""
    if trained is None:
        return []
    coverage = trained.coverage
    remedy = ["Add --audit 150 to draw random rows that cover them."] * (coverage.needs_audit and not has_drawn)
    if trained.estimate:
        limits = [*coverage.caveats(), *(remedy if coverage.uncovered.any() else [])] if trained.evidence else []
        return [*trained.estimate.sentences(), *limits, *trained.said]
    if coverage.strata:
        causes = ["An estimate needs --folds of 2 or more, and two classes with two or more labels each."]
    elif coverage.problems:
        causes = [*coverage.problems, *["Add --audit 150 to draw a new sample."] * len(remedy)]
    elif has_drawn:
        causes = ["The estimates come once the audit is labelled."]
    else:
        causes = [
            "An estimate needs rows labelled at random. "
            "Add --audit 150 to draw some, or --random-labels if yours are a random sample."
        ]
    unknown = "The accuracy is unknown" + (", and so are the classes' shares." if trained.shares is None else ".")
    return [unknown, *trained.said, *causes]


def slower_profile(trained: Trained, source: object, flags: Mapping[str, Any]) -> list[str]:
    """Suggest the profile that trains the encoder's layers, if chorus is not accurate with frozen ones.

    `flags` are the user's, which the suggested command repeats.
    """
    method, estimate = trained.model.method, trained.estimate
    if method.name != "chorus" or method.profile.trained_layers != 0 or trained.model.several:
        return []
    if not estimate or estimate.accuracy >= GOOD_ENOUGH or flags.get("encoder") or flags.get("views"):
        return []  # an encoder that the user chose may have no layers to train
    advice, flags = "For a last round that is slower and may be more accurate", dict(flags)
    assignments = [f"{key}={value}" for key, value in (flags.pop("set", None) or {}).items()]
    is_plain = all(isinstance(value, str | Path | int | float | None) for value in (source, *flags.values()))
    if not (is_plain and flags["out"]):  # only Python can give a DataFrame, a list, or no file to write
        return [f'{advice}, add profile="laptop".']
    return [f"{advice}, run: {command_line(['label', str(source)], flags | {'set': assignments, 'profile': 'laptop'})}"]


def unfamiliar(marks: Marks, trained: Trained | None) -> list[str]:
    count, total = int(marks.columns.unfamiliar.sum()), int(marks.pile.open.sum())
    if trained is None or not total:
        return []
    if not count:
        if trained.model.detector and trained.model.detector.can_judge:
            return []
        return ["Rows that are unlike your labelled ones were not marked. That needs more labelled rows of each class."]
    rows = f"{count:,} of {counted(total, 'unlabelled row')} ({count / total:.0%})"
    return [
        f"Marked as unfamiliar: {rows}, which are unlike any labelled row.",
        "Some are marked in any file, but a large group on one subject may be a class that you lack.",
    ]


def findings(marks: Marks, sheet: Sheet) -> list[str]:
    said = []
    if (suspects := int(marks.columns.suspect.sum())) and sheet.form:
        said.append(
            f"Marked as suspect: {counted(suspects, 'row')} in which a label looks wrong or missing. "
            f"The column {sheet.headers['suggested']} has the labels that the model would give."
        )
    elif suspects:
        said.append(
            f"Marked as suspect: {counted(suspects, 'label')} that the model doubts. "
            f"The column {sheet.headers['suggested']} has the class that it would choose."
        )
    if copies := int(marks.copies.sum()):
        said.append(f"Labels were copied to {counted(copies, 'row')} whose text repeats a labelled one.")
    return said


def next_step(marks: Marks, sheet: Sheet, out: Path | None) -> str:
    """Say in one sentence which column of which rows to fill in."""
    headers, place = sheet.headers, f" of {out}" if out else ""
    fill, again = f"Next, fill in {sheet.label_place}{place}", "and run label on that file."
    audit, review = (int(marks.waiting(column).sum()) for column in ("audit", "review"))
    if audit or review:
        asked = [
            f"the {counted(count, 'row')} with a number under {headers[column]}"
            for column, count in (("audit", audit), ("review", review))
            if count
        ]
        order = " (in order, skipping none)" * bool(audit)
        rows = " and ".join([asked[0] + order, *asked[1:]])
        return f"{fill} in {rows}, {_how_to_label(sheet.form)}, {again}"
    if not marks.pile.open.any():
        return f"Every row has a label, so nothing is left to fill in; the column {headers['final']} has them all."
    accepted = marks.columns.get("accepted", pd.Series([False]))
    if accepted.any() and (left := int((marks.pile.open & ~accepted).sum())):
        rows = f"the {counted(left, 'unlabelled row')} where {headers['accepted']} is false"
        if not sheet.label_columns:
            return f"Next, check the column {headers['final']}{place} in {rows}."
        return f"{fill} in {rows}."
    what = "labels" if sheet.form else "class"
    return f"The column {headers['final']}{place} has each row's {what}; to get rows to label, add --audit or --review."


def _how_to_label(form: LabelForm | None) -> str:
    if form is None:
        return 'using a class such as "other" where none fits'
    if form.columns:
        return "with 1 where a label applies, and a 0 in a row where none does"
    return (
        f"joining labels with {form.separator.strip(' ')!r} and writing none where none applies"
        if form.separator
        else "with a list of labels"
    )
