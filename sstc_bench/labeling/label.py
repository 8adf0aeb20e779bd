"""Train on the labelled rows of a table, and predict every row."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.data.audit import same_spelling
from sstc_bench.data.corpus import Rows
from sstc_bench.data.files.classes import ClassesLike, read_classes
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.files.write import check_format, check_targets, write_table
from sstc_bench.errors import InputError, MethodError
from sstc_bench.labeling import later
from sstc_bench.labeling.findings import Findings
from sstc_bench.labeling.model import Model, load_model
from sstc_bench.labeling.novelty import NoveltyDetector
from sstc_bench.labeling.pile import Pile
from sstc_bench.labeling.result import Labelling
from sstc_bench.labeling.rounds import add_columns
from sstc_bench.labeling.source import pile_of, read_round
from sstc_bench.labeling.start import chosen_method, corpus_of, cost_of_training, reads_encoder
from sstc_bench.labeling.train import Trained, train
from sstc_bench.method import Method
from sstc_bench.models.address import check_cap
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import controlled, explain
from sstc_bench.profiles import LABELING_PROFILE, Reading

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
    audit: int | None = None,
    random_labels: bool = False,
    report: str | Path | None = None,
    teacher: str | Path | None = None,
    dry_run: bool = False,
    target_precision: float | None = None,
    folds: int = 5,
    seed: int = 0,
    threads: int = 1,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    **flags: Any,
) -> Labelling:
    """Train on a table's labelled rows and predict every row. The arguments are the flags of `sstc-bench label`.

    With `model`, nothing is trained and no labels are needed. `classes` may also be a list of names, a dict of their
    descriptions, or a DataFrame.
    """
    _check_numbers(folds if model is None else 2, seed, threads, review, audit, target_precision, random_labels)
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write the report {Path(report).name}. End its name with .html.")
    if model is not None and (teacher or dry_run):
        raise InputError("--teacher and --dry-run are for training. Leave them out, or leave out --model.")
    columns, reading = Columns.take(flags), Reading.of(**flags)
    name, asks = "the DataFrame" if isinstance(source, pd.DataFrame) else str(source), bool(review or audit)
    table, history = read_round(source, columns, asks or classes is not None or bool(target_precision or random_labels))
    if out is not None:
        check_format(table, Path(out))
    check_targets([source, model, classes, teacher, *plugins], [out, save_model, report])
    try:
        if model is not None:
            saved = model if isinstance(model, Model) else load_model(model, plugins, reading.encoder)
            saved.threads = threads
            pile = pile_of(table, history, columns, name, saved.classes, "add" if asks else "ignore")
            pile = _respelt(pile, saved.classes)
            with controlled(seed, threads):
                trained, verdict = later.apply(saved, pile, random_labels)
        else:
            unfitted = chosen_method(method, reading.to_profile(profile), settings, plugins, teacher)
            described = {} if classes is None else read_classes(classes)
            pile = pile_of(table, history, columns, name, described, "add" if asks or described else "require")
            cost = cost_of_training(unfitted, pile, described, seed)
            if dry_run:
                return Labelling(table, None, why_no_estimate=str(cost))
            check_cap(cost.requests)
            if asks and len({*pile.labels[pile.labeled], *described}) < 2 and not save_model:
                trained, verdict = None, later.Verdict()
            else:
                corpus = corpus_of(pile, described, unfitted, name, logger.warning)
                trained = train(unfitted, corpus, pile, folds, seed, threads, random_labels, logger.warning)
                shares = trained.evidence.shares() if trained.evidence else None
                verdict = later.Verdict(trained.model.estimate, trained.model.reliability, shares)
        with controlled(seed, threads):
            findings = Findings(pile, trained.survey, seed) if trained else _cover(unfitted, pile, seed)
            result = _result(table, trained, verdict, findings, wants_curve=bool(target_precision or report))
            if target_precision is not None:
                findings.accept(trained, verdict.reliability, target_precision)
            had_sample = bool(len(pile.random_rows()))
            findings.ask(audit, review)
            result.why_no_estimate = (
                "" if result.estimate else _why_no_estimate(pile, had_sample, model is not None, result)
            )
    except (InputError, OSError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise MethodError(f"The method failed. {explain(error)}") from error
    add_columns(table, findings.columns, history)
    if out is not None:
        write_table(table, Path(out).expanduser())
    if save_model is not None and result.model:
        result.model.save(save_model)
    if report is not None:
        from sstc_bench.labeling.report import write_page

        write_page(result, Path(name).name, Path(report).expanduser())
    return result


def _respelt(pile: Pile, classes: list[str]) -> Pile:
    """Spell the labels as the model does, where they differ only in case or spacing."""
    spelling = same_spelling(pile.labels[pile.labeled], classes)
    return Pile(Rows(pile.texts, [spelling.get(label, label) for label in pile.labels]), pile.history)


def _result(
    table: pd.DataFrame, trained: Trained | None, verdict: later.Verdict, findings: Findings, wants_curve: bool
) -> Labelling:
    findings.said += verdict.said
    result = Labelling(table, None, verdict.estimate, verdict.shares, groups=findings.groups, findings=findings.said)
    if trained:
        findings.predict(trained)
        result.model, result.notes, result.changed = trained.model, trained.notes, verdict.changed
        result.confusion = trained.evidence.confusion() if trained.evidence else None
        if wants_curve and verdict.reliability and len(found := trained.found[findings.familiar]):
            result.curve = verdict.reliability.curve(found.max(1).round(4), found.argmax(1))
    return result


def _why_no_estimate(pile: Pile, had_sample: bool, is_saved: bool, result: Labelling) -> str:
    if result.model is None:
        return "Nothing was predicted, since fewer than two classes have a label."
    if had_sample and is_saved:
        return "The accuracy is unknown: the model was trained on this file's random rows, so they cannot test it."
    if had_sample:
        return "The accuracy is unknown: that takes --folds of 2 or more, and several labels in two classes."
    shares = ", and so are the classes' shares," if result.shares is None else ""
    return f"The accuracy is unknown{shares} without labels drawn at random. {pile.why_no_sample()}"


def _cover(method: Method, pile: Pile, seed: int) -> Findings:
    """Place the texts without a model, so that rows can be picked."""
    method.prepare()
    detector = NoveltyDetector(pile.texts, method.profile, reads_encoder(method))
    return Findings(pile, detector.survey(pile.texts, method.profile), seed)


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
