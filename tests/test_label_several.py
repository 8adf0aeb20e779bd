"""`label` where a text has several labels."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import TOPICS, coded_frame

from sstc_bench import TextClassifier, label, load_model
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.files.write import write_table
from sstc_bench.errors import InputError
from sstc_bench.labeling.rounds.sheet import Sheet

CODES, KNOWN = list(TOPICS), 60
TRUE = coded_frame(200)
CHEAP = {"method": "tfidf+svm", "folds": 3}
FLAGS = {"list": {}, "joined": {"separator": "|"}, "columns": {"label_column": ",".join(CODES)}}


def survey(form):
    sets = [own if row < KNOWN else None for row, own in enumerate(TRUE.label)]
    cells = {
        "list": {"label": sets},
        "joined": {"label": [None if own is None else "|".join(own) or "none" for own in sets]},
        "columns": {code: [None if own is None else int(code in own) for own in sets] for code in CODES},
    }
    return pd.DataFrame({"text": TRUE.text, "half": np.arange(200) % 2, **cells[form]})


@pytest.fixture(scope="module")
def results():
    return {
        form: label(survey(form), random_labels=True, by="half", review=5, **CHEAP, **FLAGS[form]) for form in FLAGS
    }


def read_again(source, form="joined"):
    sheet = Sheet(source, Columns.take(dict(FLAGS[form])))
    return sheet, sheet.pile((), "require")


def test_predictions_come_in_the_form_of_the_labels(results):
    lists, joined, columns = (results[form].table for form in FLAGS)
    assert (lists.predicted == TRUE.label)[KNOWN:].mean() > 0.7
    assert joined.final.tolist() == ["|".join(own) or "none" for own in lists.final]
    assert columns.final_sport.tolist() == ["sport" in own for own in lists.final]
    assert (
        joined.probability_sport[columns.predicted_sport == 1].min()
        >= joined.probability_sport[columns.predicted_sport == 0].max()
    )


def test_each_label_has_its_share_precision_and_recall(results):
    result, true = results["list"], np.array([[code in own for code in CODES] for own in TRUE.label])
    assert ((result.shares.low < true.mean(0)) & (true.mean(0) < result.shares.high)).all()
    assert result.shares.share.sum() > 1.1
    assert result.shares_by.share.loc["1"].tolist() == pytest.approx(true[1::2].mean(0), abs=0.1)
    assert result.quality.labeled.tolist() == true[:KNOWN].sum(0).tolist()
    assert (result.quality.recall_low < result.quality.recall).all()
    assert result.estimate.low < (result.table.predicted == TRUE.label)[KNOWN:].mean() < result.estimate.high


def test_a_label_that_was_left_out_is_suspect():
    table, row = survey("list"), next(row for row in range(KNOWN) if len(TRUE.label[row]) == 1)
    table.at[row, "label"], table.at[row, "text"] = [], TOPICS[TRUE.label[row][0]]
    assert label(table, **CHEAP).table.suggested[row] == TRUE.label[row]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("form", FLAGS)
def test_an_untouched_output_reads_back_as_its_input(results, form, suffix):
    write_table(results[form].table.sample(frac=1, random_state=0), Path(f"1.{suffix}"))
    sheet, pile = read_again(f"1.{suffix}", form)
    assert list(sheet.table) == list(survey(form))
    assert sorted(list(own.names) for own in pile.labels[pile.labeled]) == sorted(TRUE.label[:KNOWN])


@pytest.mark.parametrize(("form", "typed"), [("joined", "Weather | sport"), ("columns", "weather;sport")])
def test_one_changed_cell_is_that_row_s_labels(results, form, typed):
    table = results[form].table.copy()
    row = table.index[table.final == "cooking"][-1]
    table.at[row, "final"] = typed
    sheet, pile = read_again(table, form)
    assert (pile.labeled.sum(), pile.labels[row].names) == (KNOWN + 1, ("sport", "weather"))
    assert sheet.table.iloc[row, 2:].tolist() == (["sport|weather"] if form == "joined" else [0, 1, 1])


STEPS = ["sort", "delete", "rename", "merge", "label", "final", "predicted"]


@settings(max_examples=15)
@given(st.lists(st.sampled_from(STEPS), max_size=4), st.integers(0, 1000))
def test_after_any_edits_just_what_was_typed_is_a_label_or_the_command_stops(results, steps, seed):
    random, table = np.random.default_rng(seed), results["joined"].table.astype(object)
    meant, guesses = table.label.copy(), ["label", "predicted", "final", "suggested"]
    for step in steps:
        if step in ("sort", "delete"):
            table = table.sample(frac=1 if step == "sort" else 0.7, random_state=random)
        elif step in ("rename", "merge"):
            new = "athletics" if step == "rename" else "weather"
            table[guesses], meant = (each.replace("sport", new, regex=True) for each in (table[guesses], meant))
        else:
            row = random.choice(table.index[meant[table.index].isna() & (table.final != "cooking|weather")])
            table.at[row, step] = meant[row] = "cooking|weather"
    try:
        labels = read_again(table.reset_index(drop=True))[1].labels
    except InputError:
        assert "merge" in steps or ("rename" in steps and {"final", "predicted"} & set(steps))
    else:
        expected = [set(cell.split("|")) - {"none"} if pd.notna(cell) else None for cell in meant[table.index]]
        assert [own and set(own.names) for own in labels] == expected


def test_a_rename_or_another_spacing_makes_no_guess_a_label(results):
    table = results["joined"].table
    for old, new in (("sport", "athletics"), ("|", " | ")):
        changed = table.assign(**{name: table[name].str.replace(old, new) for name in ("label", "predicted", "final")})
        assert read_again(changed)[1].labeled.sum() == KNOWN


@pytest.mark.parametrize("columns", [["final"], ["predicted", "final"], ["label", "predicted", "final"]])
def test_a_merge_in_the_guesses_stops(results, columns):
    table = results["joined"].table
    with pytest.raises(InputError, match="may be"):
        read_again(table.assign(**{name: table[name].str.replace("sport", "weather") for name in columns}))


@pytest.mark.parametrize(("column", "typed"), [("final_sport", 1), ("probability_sport", 1), ("predicted_sport", "?!")])
def test_an_entry_in_one_label_s_column_stops(results, column, typed):
    table = results["columns"].table.astype(object)
    table.at[table.index[table.final_sport == 0][-1], column] = typed
    with pytest.raises(InputError, match=f"{column} was changed"):
        read_again(table, "columns")


def test_the_default_method_labels_and_is_saved(encoder):
    result = label(survey("list"), encoder=encoder, folds=2, save_model="model.sstc")
    assert (result.table.predicted == TRUE.label)[KNOWN:].mean() > 0.7
    assert load_model("model.sstc").predict(TRUE.text).predicted[KNOWN:].equals(result.table.predicted[KNOWN:])


def test_a_workbook_keeps_the_user_s_columns_and_its_width_over_rounds():
    survey("columns").assign(probability_sport="mine").to_excel("0.xlsx", index=False)
    for number in (0, 1):
        label(f"{number}.xlsx", f"{number + 1}.xlsx", audit=5, **CHEAP, **FLAGS["columns"])
    first, second = ([cell.value for cell in openpyxl.load_workbook(f"{n}.xlsx").active[1]] for n in (1, 2))
    assert first == second
    assert "probability_2_sport" in second
    assert set(pd.read_excel("2.xlsx").probability_sport) == {"mine"}


def test_a_saved_model_keeps_its_thresholds_and_its_form(results):
    result = results["columns"]
    result.model.save("model.sstc")
    later = label(TRUE[["text"]], model=load_model("model.sstc"), audit=20)
    assert later.table.predicted_sport[KNOWN:].equals(result.table.predicted_sport[KNOWN:])
    assert later.table[CODES].isna().all(axis=None)
    for row in later.table.index[later.table.audit.notna()]:
        later.table.loc[row, CODES] = [int(code in TRUE.label[row]) for code in CODES]
    assert label(later.table, model="model.sstc").shares.index.tolist() == CODES


@pytest.mark.parametrize(
    ("flags", "said"), [({"target_precision": 0.9}, "--target-precision"), ({"method": "uda"}, "uda")]
)
def test_what_needs_one_class_is_refused_by_name(flags, said):
    with pytest.raises(InputError, match=said):
        label(survey("list"), **CHEAP | flags)


def test_the_classifier_returns_the_form_that_it_was_given():
    matrix, texts = survey("columns")[CODES].to_numpy(), TRUE.text.tolist()
    by_matrix, by_list = (TextClassifier("tfidf+svm").fit(texts, y) for y in (matrix, survey("list").label))
    assert by_matrix.predict(texts).tolist() == [[code in own for code in CODES] for own in by_list.predict(texts)]
    assert by_list.classes_.tolist() == CODES
    assert by_list.score(texts, TRUE.label) == (by_list.predict(texts) == TRUE.label).mean()
    with pytest.raises(InputError, match=r"separator='\|'.*separator='none'"):
        TextClassifier("tfidf+svm").fit(texts, survey("joined").label)
