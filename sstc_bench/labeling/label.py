"""Train on the labelled rows of a table, and predict every row."""

import functools
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files.cells import cell_text
from sstc_bench.data.files.classes import ClassesLike, read_classes
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.files.targets import check_targets, note_written
from sstc_bench.data.files.write import check_format
from sstc_bench.errors import InputError, MethodError, unknown
from sstc_bench.labeling import summary
from sstc_bench.labeling.applying import apply_model
from sstc_bench.labeling.breakdown import read_parts, shares_by
from sstc_bench.labeling.drift.novelty import NoveltyDetector, Survey
from sstc_bench.labeling.drift.randomness import check_samples
from sstc_bench.labeling.estimates.accuracy import confusion, quality
from sstc_bench.labeling.preparation import chosen_method, corpus_of, cost_of_training, profile_for, reads_encoder
from sstc_bench.labeling.promise import accept_rows, candidates
from sstc_bench.labeling.result import Labelling
from sstc_bench.labeling.rounds.edits import respelling
from sstc_bench.labeling.rounds.marks import Marks
from sstc_bench.labeling.rounds.sheet import Sheet
from sstc_bench.labeling.rows import Pile
from sstc_bench.labeling.saved.model import Model, load_model
from sstc_bench.labeling.training import Trained, refuse_useless_answers, train
from sstc_bench.method import Method
from sstc_bench.models import usage
from sstc_bench.models.endpoint.address import check_cap
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import controlled, explain
from sstc_bench.profiles import LABELING_PROFILE, Reading
from sstc_bench.targets import SeveralLabels, renamed
from sstc_bench.targets.calibration import FEWEST_LABELED

MOST_TO_LABEL = 2000
logger = logging.getLogger(__name__)


def label(
    source: str | Path | pd.DataFrame,
    out: str | Path | None = None,
    *,
    method: registry.MethodLike | None = None,
    profile: str = LABELING_PROFILE,
    save_model: str | Path | None = None,
    model: str | Path | Model | None = None,
    classes: ClassesLike | None = None,
    review: int | None = None,
    find: Any = None,
    audit: int | None = None,
    random_labels: bool = False,
    by: str | None = None,
    report: str | Path | None = None,
    teacher: str | Path | None = None,
    dry_run: bool = False,
    target_precision: float | None = None,
    force: bool = False,
    folds: int = 5,
    seed: int = 0,
    threads: int = 1,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    **flags: Any,
) -> Labelling:
    """Train on a table's labelled rows, and predict every row. A row with a blank label is unlabelled.

    Args:
        source: A file or a DataFrame, with a column of texts and one of labels.
        out: Where to write a copy with the predictions: .xlsx, .csv, .tsv, .jsonl or .parquet. None writes nothing.
        method: A name, or a subclass or an instance of `Method`. The default is "chorus".
        profile: Which encoders read the texts, and how much of them trains.
        save_model: A file to save the trained model in.
        model: A saved model, or its file, to apply. Nothing is then trained, and no labels are needed.
        classes: The classes: a list of names, a dict of their descriptions, or a table with the columns `label` and
            `description`.
        review: Pick this many rows whose labels would teach the model most, and number them in the column `review`.
        find: A class. `review` then picks the rows that are most likely to be of it.
        audit: Pick this many rows at random, and number them in the column `audit`. Once they are labelled, the next
            call estimates the accuracy from them.
        random_labels: Declare that the rows that are already labelled were drawn at random, so they serve as an audit.
        by: A column. The classes' shares are then also given for each of its values or, for dates, each month.
        report: An .html file to write the findings to.
        teacher: A language model that labels some rows first: a Hub name, `api:NAME`, or a table of its answers.
        dry_run: Only count the requests that would go to remote models.
        target_precision: A share such as 0.95. As many predictions as possible are marked `accepted`, while that share
            of them is very likely right.
        force: Overwrite an existing file, even if someone may have worked in it. An input is never overwritten.
        folds: The number of cross-validation folds. 0 is faster, but estimates no accuracy.
        seed: The seed for training and for drawing rows.
        threads: How many CPU threads to use.
        settings: The method's settings, as in `{"chorus.neighbors": 10}`.
        plugins: Python files that define methods of your own.
        **flags: The keywords of `run` that say how a file and its texts are read, such as `text_column` and `encoder`.

    Examples:
        >>> import pandas as pd, sstc_bench
        >>> texts = ["invoice is wrong", "refund my invoice", "parcel is late", "lost parcel", "another invoice"]
        >>> table = pd.DataFrame({"text": texts, "label": ["billing", "billing", "delivery", "delivery", None]})
        >>> sstc_bench.label(table, method="tfidf+svm").table.final.tolist()
        ['billing', 'billing', 'delivery', 'delivery', 'billing']
    """
    _check_numbers(folds if model is None else 2, seed, threads, review, audit, target_precision, random_labels)
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write the report {Path(report).name}. End its name with .html.")
    if model is not None and (teacher or dry_run):
        raise InputError("--teacher and --dry-run are for training. Leave them out, or leave out --model.")
    if find is not None and not review:
        raise InputError("--find picks the rows of --review. Say how many, as in --review 50.")
    asked = dict(out=out, classes=classes, save_model=save_model, report=report, teacher=teacher, by=by, **flags)
    asked.update(review=review, find=find, audit=audit, random_labels=random_labels, target_precision=target_precision)
    asked.update(folds=None if folds == 5 else folds, seed=seed or None, set=settings or None)
    columns, reading, asks = Columns.take(flags), Reading.of(**flags), bool(review or audit)
    out, save_model, report = (None if path is None else Path(path).expanduser() for path in (out, save_model, report))
    check_files = functools.partial(
        check_targets, [source, model, classes, teacher, *plugins], [out, save_model, report]
    )
    check_files(force or dry_run)
    sheet = Sheet(source, columns)
    if out:
        check_format(sheet.table, out)

    with _failures_explained():
        saved = model if model is None or isinstance(model, Model) else load_model(model, plugins, reading.encoder)
        if saved:
            saved.threads, target_precision = threads, target_precision or saved.target_precision
            sheet.prefer_text_column(saved.text_column)
            sheet.prefer_form(saved.form)
            pile = _respelt(sheet.pile(saved.classes, "add" if asks else "ignore"), saved.classes)
            if sheet.form and not saved.several:
                raise InputError(
                    f"{sheet.name} has several labels per text, and the model predicts one class. Train anew."
                )
        else:
            described = {} if classes is None else read_classes(classes)
            pile = sheet.pile(described, "add" if asks or described else "require")
            unfitted = chosen_method(method, profile_for(pile.texts, profile, reading), settings, plugins, teacher)
            if sheet.form:
                registry.check_several_labels(unfitted, sheet.name)
                described = dict.fromkeys(sheet.form.codes(sheet.form.columns).names, "") | described
            cost = cost_of_training(unfitted, pile, described, seed)
            if dry_run:
                return Labelling(sheet.table, None, opening=str(cost))
            check_cap(cost.requests)
        if sheet.form:
            SeveralLabels().check(sheet.name, {"--target-precision": target_precision, "--teacher": teacher})
        parts = None if by is None else read_parts(sheet.table, str(by), pile.has_text)

        trained, sought = None, None
        if saved:
            sought = _sought(find, saved.classes)
            with controlled(seed, threads):
                trained = apply_model(saved, pile, random_labels)
        elif not asks or _can_train(sheet, pile, described) or save_model or find is not None:
            if sheet.form and not _can_train(sheet, pile, described):
                raise InputError(
                    f"With several labels per text, training needs {FEWEST_LABELED} labelled rows and two different "
                    f"labels. Label more of {sheet.name}; --review 30 picks rows to start from."
                )
            corpus = corpus_of(pile, described, unfitted, sheet.name, logger.warning)
            sought = _sought(find, corpus.classes)
            trained = train(unfitted, corpus, pile, folds, seed, threads, random_labels, logger.warning)
            trained.model.text_column, trained.model.target_precision = sheet.text_column(), target_precision
            trained.model.form = sheet.form
            trained.model.values = _training_values(sheet, pile, corpus.classes, classes)
        with controlled(seed, threads):
            marks = Marks(pile, trained.survey if trained else _survey(unfitted, pile), seed)
            result = _measure(sheet, marks, trained, target_precision, wants_curve=bool(report))
            if trained and parts is not None:
                result.by, result.shares_by = str(by), shares_by(parts, pile, trained)
            marks.ask(audit, review, trained.found[:, sought] if trained and sought is not None else None)

    values = _class_values(sheet, pile, result.model)
    sheet.add(marks.with_values(values), pile, out)
    result.opening, result.accuracy = (
        summary.opening(pile, trained, model is not None, bool(sheet.form)),
        summary.accuracy(trained, bool(audit)),
    )
    if trained and not saved:
        result.accuracy += summary.slower_profile(trained, source, asked)
    result.unfamiliar, result.findings = summary.unfamiliar(marks, trained), summary.findings(marks, sheet)
    result.findings += [f"There are no shares by {by} either."] * (by is not None and result.shares_by is None)
    result.next_step = summary.next_step(marks, sheet, out)

    check_files(force)  # someone may have saved one of them meanwhile
    if out:
        sheet.write(out, list(values.values()), marks.waiting("audit") | marks.waiting("review"))
        note_written(out)
    if save_model and result.model:
        result.model.save(save_model)
        note_written(save_model)
    if report:
        from sstc_bench.labeling.report import write_page

        write_page(result, Path(sheet.name).name, report)
        note_written(report)
    return result


@contextmanager
def _failures_explained() -> Iterator[None]:
    """Raise a method's own errors as `MethodError`, and report language models' answers that could not be used."""
    try:
        with usage.recording() as used:
            yield
    except (InputError, MethodError, OSError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise MethodError(f"The method failed. {explain(error)}") from error
    refuse_useless_answers(used)
    for answers in used.unusable():
        logger.warning(str(answers))


def _can_train(sheet: Sheet, pile: Pile, described: Collection[str]) -> bool:
    if sheet.form:
        return len(pile.classes) > 1 and len(pile.distinct(pile.labeled)) >= FEWEST_LABELED
    return len({*pile.classes, *described}) > 1


def _respelt(pile: Pile, classes: list[str]) -> Pile:
    """Spell the labels as the model does, where they differ only in case, spacing or leading zeros."""
    spelling = respelling(pile.classes, classes)
    return Pile(Rows(pile.texts, [renamed(label, spelling) for label in pile.given]), pile.history)


def _sought(find: Any, classes: Collection[str]) -> int | None:
    if find is None:
        return None
    if (name := cell_text(find, "--find")) not in (spelling := respelling([name], classes)):
        raise unknown("class for --find", name, classes, "A new class needs a label, or a line in --classes.")
    return list(classes).index(spelling[name])


def _survey(method: Method, pile: Pile) -> Survey:
    """Embed the texts without training a model, so that rows can be picked for labelling."""
    method.prepare()
    detector = NoveltyDetector(pile.texts, method.profile, reads_encoder(method))
    check_samples(pile, False, functools.partial(detector.vectors, profile=method.profile))
    return detector.survey(pile.texts, method.profile)


def _measure(sheet: Sheet, marks: Marks, trained: Trained | None, target: float | None, wants_curve: bool) -> Labelling:
    """Predict and accept the rows, and gather the figures."""
    result = Labelling(sheet.table, None, groups=marks.groups)
    if trained:
        marks.predict(trained)
        result.model, result.notes, result.changed = trained.model, trained.notes, trained.changed
        result.estimate, result.shares = trained.estimate, trained.shares
        if trained.evidence:
            result.quality = quality(trained.evidence)
            result.confusion = None if trained.model.several else confusion(trained.evidence)
        if (wants_curve or target) and trained.reliability and len(found := trained.found[candidates(marks, trained)]):
            result.curve = trained.reliability.curve(found.max(1).round(4), found.argmax(1))
    if target:
        result.acceptance, result.hidden = accept_rows(marks, trained, target)
    return result


def _training_values(sheet: Sheet, pile: Pile, names: list[str], given: ClassesLike | None) -> list[Any]:
    """Return each class as the labels hold it or, if there are none, as a list or dict of classes does."""
    if pile.labeled.any() or not isinstance(given, list | tuple | range | Mapping):
        return sheet.values_of(names)
    numbers = {cell_text(value, "classes"): value for value in given if isinstance(value, int | float)}
    return [numbers.get(name, name) for name in names]


def _class_values(sheet: Sheet, pile: Pile, model: Model | None) -> dict[str, Any]:
    """Return each class as this file's labels hold it or, if it has none, as those of the training file did."""
    if model and not pile.labeled.any():
        return model.class_values()
    names = sorted({*pile.classes, *(model.classes if model else ())})
    return dict(zip(names, sheet.values_of(names), strict=True))


def _check_numbers(
    folds: int, seed: int, threads: int, review: int | None, audit: int | None, target: float | None, is_random: bool
) -> None:
    if folds == 1 or min(folds, seed, threads - 1) < 0:
        raise InputError("Give --folds of 0 or at least 2, --seed of 0 or more, and --threads of 1 or more.")
    for flag, count in (("--review", review), ("--audit", audit)):
        if count is not None and not 1 <= count <= MOST_TO_LABEL:
            raise InputError(f"{flag} is {count}. Give from 1 to {MOST_TO_LABEL:,} rows.")
    if target is not None and not 0 < target < 1:
        raise InputError(f"--target-precision is {target:g}. Give a share between 0 and 1, such as 0.95.")
    if not folds and (target is not None or is_random):
        flag = "--random-labels" if is_random else "--target-precision"
        raise InputError(f"{flag} needs the cross-validation. Leave out --folds 0.")
