"""What `label` may replace, and what a workbook looks like when it comes back."""

import datetime
import stat
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.worksheet.table import Table
from toys import toy_frame

from sstc_bench import InputError, label, load_model

CHEAP = {"method": "tfidf+svm", "folds": 0}


@pytest.fixture
def rows():
    frame = toy_frame(10).assign(truth=lambda table: table.label, label=lambda table: table.label[:15])
    frame.to_csv("rows.csv", index=False)
    return frame


def test_only_an_untouched_output_is_replaced(cli, rows):
    words = ("label", "rows.csv", "--out", "1.csv", "--method", "tfidf+svm", "--folds", 0, "--audit", 10)
    cli(*words)
    Path("1.csv").chmod(0o600)
    cli(*words)
    assert stat.S_IMODE(Path("1.csv").stat().st_mode) == 0o600
    pd.read_csv("1.csv").assign(label=rows.truth).to_csv("1.csv", index=False)
    assert "--force" in cli(*words, status=2).stderr
    assert pd.read_csv("1.csv").label.count() == 30
    cli(*words, "--force")
    assert pd.read_csv("1.csv").label.count() == 15


@pytest.mark.parametrize(("keyword", "name"), [("out", "a.csv"), ("report", "a.html"), ("save_model", "a.sstc")])
def test_another_file_stops_the_command_before_any_work(rows, keyword, name):
    Path(name).write_text("my thesis")
    with pytest.raises(InputError, match="--force"):
        label("rows.csv", method="no such method", **{keyword: name})
    assert Path(name).read_text() == "my thesis"


def with_results(path, results):
    """Store a result beside each formula, as a spreadsheet does."""
    with zipfile.ZipFile(path) as old:
        parts = {
            name: old.read(name).replace(b"<v></v>", b"<v />").replace(b"<v/>", b"<v />") for name in old.namelist()
        }
    with zipfile.ZipFile(path, "w") as new:
        for name, content in parts.items():
            for formula, result in results.items():
                content = content.replace(
                    f"<f>{formula}</f><v />".encode(), f"<f>{formula}</f><v>{result}</v>".encode()
                )
            new.writestr(name, content)


def test_a_workbook_comes_back_as_it_was_through_two_rounds(rows, caplog):
    book = openpyxl.Workbook()
    sheet, other = book.active, book.create_sheet("Totals")
    sheet.append(["Export of May"])
    sheet.append(["zip", "twice", "day", "text", "label"])
    for number, row in enumerate(rows.itertuples(), 3):
        sheet.append([501, f"=A{number}*2", datetime.date(2025, 5, 1), row.text, row.label if row.Index < 15 else None])
    sheet["A3"].number_format, sheet["D3"].hyperlink = "00000", "https://example.org/3"
    sheet["D4"].comment = Comment("odd", "")
    sheet.add_table(Table(displayName="Rows", ref="A2:E32"))
    other["A1"], chart = "=COUNT(Sheet!A:A)", BarChart()
    chart.add_data(Reference(sheet, 1, 3, 1, 9))
    other.add_chart(chart)
    book.save("0.xlsx")
    with_results("0.xlsx", {"A3*2": 1002})

    first = label("0.xlsx", "1.xlsx", review=3, **CHEAP).table
    assert "charts" in caplog.text
    assert openpyxl.load_workbook("1.xlsx", data_only=True).active["B3"].value == 1002
    book = openpyxl.load_workbook("1.xlsx")
    book.active["H32"] = corrected = "sport" if first.final[29] != "sport" else "weather"
    book.save("edited.xlsx")
    label("edited.xlsx", "2.xlsx", audit=4, **CHEAP)

    before, after = (openpyxl.load_workbook(name) for name in ("0.xlsx", "2.xlsx"))
    sheet = after.active
    before.active["E32"] = corrected
    for cell in (cell for row in before.active.iter_rows() for cell in row):
        assert (sheet[cell.coordinate].value, sheet[cell.coordinate].number_format) == (cell.value, cell.number_format)
    assert (sheet["D3"].hyperlink.target, sheet["D4"].comment.text) == ("https://example.org/3", "odd")
    assert (after.sheetnames, after["Totals"]["A1"].value) == (["Sheet", "Totals"], "=COUNT(Sheet!A:A)")
    header = [cell.value for cell in sheet[2]]
    assert header == [*first.columns[:-1], "reviewed", "audit", "sstc_bench"] == sheet.tables["Rows"].column_names
    assert (sheet.tables["Rows"].ref, sheet.auto_filter.ref, sheet.freeze_panes) == ("A2:P32", None, "A3")
    assert len(sheet.data_validations.dataValidation) == len(sheet.conditional_formatting) == 1


@pytest.mark.parametrize("names", [{"cooking": "01"}, {"cooking": "soups, roasts"}])
def test_a_new_workbook_is_set_up_for_work(rows, names, caplog):
    result = label(rows.replace(names), "1.xlsx", review=3, **CHEAP)
    book = openpyxl.load_workbook("1.xlsx")
    sheet, (choices,) = book.active, book.active.data_validations.dataValidation
    assert (sheet.freeze_panes, sheet.auto_filter.ref, str(choices.sqref)) == ("A2", "A1:L31", "B2:B31")
    assert sheet.column_dimensions["A"].width > 3 * sheet.column_dimensions["B"].width
    offered = (
        choices.formula1.strip('"').split(",")
        if "!" not in choices.formula1
        else [c.value for c in book.worksheets[1]["A"]]
    )
    assert (offered, choices.showErrorMessage) == ([names["cooking"], "sport", "weather"], False)
    assert [rule.formula for cells in sheet.conditional_formatting for rule in cells.rules] == [
        ['AND($B2="",COUNT($K2)>0)']
    ]
    assert (sheet["K1"].value, sheet.cell(result.table.review.idxmax() + 2, 2).number_format == "@") == (
        "review",
        "01" in offered,
    )
    assert all(word in str(result).splitlines()[-1] for word in ("label", "1.xlsx", "3 rows", "review", "other"))
    assert len(label("1.xlsx", "2.xlsx", **CHEAP).table) == 30
    assert "sheet" not in caplog.text


@pytest.mark.parametrize("values", [[1, 2, 30], [True, False, True], [0.5, 1.0, 1.5]])
def test_predictions_have_the_labels_own_type(rows, values):
    table = rows.assign(label=rows.label.map(dict(zip(sorted(set(rows.truth)), values, strict=True))))
    found = label(table, "1.xlsx", save_model="m.sstc", **CHEAP).table
    assert found.final[:15].tolist() == table.label[:15].tolist()
    again, saved = label(rows[["text"]], model="m.sstc").table, load_model("m.sstc").predict(rows.text)
    for column in (found.predicted, found.final, again.predicted, saved.predicted):
        assert {type(value) for value in column.tolist()} == {type(values[0])}
    assert openpyxl.load_workbook("1.xlsx").active["D2"].value == found.predicted[0]


def test_a_saved_model_remembers_its_text_column_and_its_target(rows):
    table = rows.rename(columns={"text": "Body"}).assign(text="unrelated")
    first = label(table, text_column=1, target_precision=0.8, save_model="m.sstc", method="tfidf+svm", folds=2).table
    again = label(table[["text", "Body"]], model="m.sstc").table
    assert again.predicted.equals(first.predicted)
    assert ("accepted" in again, load_model("m.sstc").target_precision) == (True, 0.8)
