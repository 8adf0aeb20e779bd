"""Headers, missing values and limits, in files as surveys, R, pandas and annotation tools write them."""

import json
import re
import shlex
from itertools import zip_longest
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import Font
from test_files import rows_of, saved

from sstc_bench import InputError, load_dataset
from sstc_bench.data.files import limits
from sstc_bench.data.files.columns import Columns, NoColumnError
from sstc_bench.data.files.folders import read_source
from sstc_bench.data.files.header import as_table
from sstc_bench.data.files.split_files import read_folder
from sstc_bench.data.files.workbooks import Placement, read_workbook

TEXTS = [f"my {thing} never came" for thing in ("desk", "lamp", "sofa", "rug", "fan", "bed")]
LABELS = ["late", "lost", "late", "lost", "late", "lost"]
ROWS = list(zip(TEXTS, LABELS, strict=True))
QUESTION = "Please tell us what went wrong, in your own words."


def written(rows, name="data.csv"):
    table = pd.DataFrame(list(zip_longest(*rows))).T
    (table.to_excel if name.endswith("xlsx") else table.to_csv)(name, header=False, index=False)
    return name


def labels_of(labels, **flags):
    return Columns(**flags).rows(pd.DataFrame({"text": "x", "label": labels}), "it").labels


CELLS = st.sampled_from(["", "Y", "question", "text", "label", "some words"])


@given(
    st.sampled_from([["note", "done", "kind"], ["text", "done", "kind"], ["", "note", "kind"], ["id", "note", ""]]),
    st.lists(st.tuples(st.sampled_from(["1", "some words"]), CELLS, CELLS).map(list), min_size=1, max_size=40),
    st.lists(st.sampled_from([["Tickets"], [""], ["", "March", ""]]), max_size=3),
)
def test_no_row_of_data_becomes_the_header(header, rows, titles):
    rows[0][1] = "N"
    table = as_table([*titles, header, *rows], Columns().is_known, Path("a.csv"))
    if header[-1] or not any(Columns().is_known(row[-1]) for row in rows):
        assert (list(table.columns), table.to_numpy().tolist()) == (header, rows)


@pytest.mark.parametrize(
    "rows",
    [
        [["text", "done", "kind"], ["", "Y", "question"], ["words", "N", "bug"]],
        [["id", "note", ""], ["1", "words", "question"], ["2", "more", "question"]],
        [["Was it late?"], ["Y"], ["by a week"]],
    ],
)
def test_an_answer_may_have_a_column_s_usual_name(rows):
    assert as_table(rows, Columns().is_known, Path("a.csv")).to_numpy().tolist() == rows[1:]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("title", [["Review"], ["Exported", "3 March"], ["Description", "Tickets"]])
def test_a_title_does_no_harm_and_is_named(name, title, caplog):
    assert rows_of(written([title, ["id", "text", "label"], *((1, *row) for row in ROWS)], name)) == ROWS
    assert rows_of(written([title, ["text", "label"], *ROWS], name)) == ROWS
    assert title[0] in caplog.text


SURVEYS = {
    "Google Forms": [["Timestamp", "Age", QUESTION, "Team", "Tried", "Also"]],
    "SurveyMonkey": [
        ["Respondent ID", "Age", QUESTION, "Team", "Tick all that you tried before you wrote.", ""],
        ["", "", "Open-Ended Response", "Response", "Phone", "Chat"],
    ],
    "SurveyMonkey in German": [
        ["Teilnehmer", "Alter", QUESTION, "Team", "Versucht", ""],
        ["", "", "Offene Antwort", "Antwort", "Phone", "Chat"],
    ],
    "Qualtrics": [["StartDate", "Age", "Q1", "Q2", "Q3_1", "Q3_2"], ["Start Date", "Age", QUESTION, "Team", "a", "b"]],
    "Qualtrics of old": [["V1", "V2", "Q1", "Q2", "Q3_1", "Q3_2"], ["ResponseID", "Age", QUESTION, "Team", "a", "b"]],
}


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("headers", SURVEYS.values(), ids=list(SURVEYS))
def test_a_survey_s_columns_are_listed_and_only_its_answers_are_read(headers, name):
    written([*headers, *((900 + n, 30 + n, *row, "Phone", "Chat" * (n % 2 == 0)) for n, row in enumerate(ROWS))], name)
    with pytest.raises(InputError, match=f"Its columns are '{headers[0][0]}'.*--text-column"):
        load_dataset(name)
    assert rows_of(name, text_column="3", label_column="4") == [("", "")] * (len(headers) - 1) + ROWS
    table, columns = read_source(Path(name)), Columns(headers[0][2])
    with pytest.raises(NoColumnError):
        columns.rows(table, name)
    assert list(filter(None, columns.texts(table, name))) == TEXTS


def test_an_odd_first_answer_is_no_header():
    first = ["unknown", "Phone", "Chat", "what happened?", "late"]
    rows = [first, *((20 + n, "Phone", "Chat", *row) for n, row in enumerate(ROWS))]
    assert rows_of(written([["age", "Phone", "Chat", "text", "label"], *rows]))[0] == ("what happened?", "late")


def test_the_header_of_a_second_file_that_was_appended_is_no_class():
    assert load_dataset(written([["text", "label"], *ROWS] * 2)).classes == ["late", "lost"]


def test_a_first_row_of_data_is_noticed_without_a_label_column(caplog):
    with pytest.raises(InputError, match="--no-header"):
        Columns("1").texts(read_source(Path(written(ROWS))), "it")
    lines = ["late, again", *TEXTS, "lost, sadly"]
    path = Path(saved("\n".join(lines), "a.txt"))
    assert Columns("1").texts(read_source(path), "it") == lines[1:]
    assert re.search("late, again.*--no-header", caplog.text)
    assert (columns := Columns("1", no_header=True)).texts(read_source(path, columns), "it") == lines


@pytest.mark.parametrize("mark", ["NA", "nan", "None", "NULL", "N/A", ".", "-1"])
def test_a_label_that_may_be_missing_stops_and_each_flag_settles_it(mark):
    frame = pd.DataFrame({"text": list("abcde"), "label": ["0", "1", mark, mark, mark]})
    with pytest.raises(InputError, match="3 of 5 rows") as raised:
        load_dataset(frame)
    flags = dict(
        shlex.split(each.replace("=", " ")) for each in re.findall(r"add (--\S+ ?\S*?)\.(?: |$)", str(raised.value))
    )
    assert load_dataset(frame, no_label=flags["--no-label"]).classes == ["0", "1"]
    assert load_dataset(frame, keep_label=flags["--keep-label"]).classes == sorted(["0", "1", mark])


def test_a_list_of_classes_settles_a_missing_value():
    labels = ["EU", "NA", "nan", "Asia"]
    assert labels_of(labels, classes=("EU", "Asia")) == ["EU", None, None, "Asia"]
    assert labels_of(labels, classes=("EU", "NA", "Asia")) == ["EU", "NA", None, "Asia"]
    with pytest.raises(InputError, match="--keep-label"):
        labels_of(labels, classes=("EU",))
    for name in ("regions/NA/1.txt", "regions/EU/1.txt"):
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text("words")
    assert Columns().rows(read_source(Path("regions")), "it").labels == ["EU", "NA"]


def test_labels_that_are_not_in_doubt():
    assert labels_of(["a", "#N/A", "<NA>", "\\N", "none"]) == ["a", None, None, None, "none"]
    for labels in (["-1", "0", "1"], ["-1", "-1", "1"], ["-1", "2", "3", None], ["-2", "-1", "0", "1"]):
        assert labels_of(labels) == labels
    assert labels_of([0, 1, 2], no_label="0") == [None, "1", "2"]
    assert "--no-label=-" in load_dataset(pd.DataFrame({"text": list("abcd"), "label": list("a--b")})).caveats[0]


def test_a_text_that_is_only_nan_is_empty_except_in_a_mirror():
    frame = pd.DataFrame({"title": ["A", "NA", "nan"], "text": ["nan", "None", " NA"], "label": list("aba")})
    assert Columns("title,text").texts(frame, "it") == ["A", "None", ""]
    frame.to_parquet("train.parquet")
    assert read_folder(Path())[0].texts == ["nan", "None", " NA"]


def test_the_chosen_text_column_is_named_and_so_is_the_way_to_join(caplog):
    frame = pd.DataFrame({"Title": TEXTS, "abstract": TEXTS[::-1], "id": list("abcdef"), "label": LABELS})
    load_dataset(frame.drop(columns="Title")), load_dataset(frame, text_column="abstract")
    assert not caplog.text
    load_dataset(frame)
    assert "'abstract', not 'Title'" in caplog.text
    frame.loc[:1, "abstract"] = [None, "nan"]
    load_dataset(frame)
    joined = re.search(r"2 of 6 rows.*--text-column (\S+)\.", caplog.text)[1]
    assert load_dataset(frame, text_column=joined).train.texts[:2] == TEXTS[:2]


@pytest.mark.parametrize("values", [[1, 2], [False, True], [0.5, 1.0], ["01", "1"], [1, "other"]], ids=str)
def test_classes_have_the_labels_own_type(values):
    frame = pd.DataFrame({"text": "x", "label": pd.array([*values, None])})
    classes = Columns().rows(frame, "it").labels[:2]
    found = Columns().label_values(frame, "it", classes)
    assert json.dumps(found) == json.dumps(values)
    assert Columns().label_values(frame[:1], "it", classes) == values  # the second has no label yet


def test_a_sheet_is_as_large_as_its_values():
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Tickets"], [], ["text", "label"], ROWS[0], [], ROWS[1]):
        sheet.append(row)
    sheet["XFD100000"].font = Font(bold=True)
    sheet.merged_cells.add("B6:B1048576")
    book.save("a.xlsx")
    table, placement = read_workbook(Path("a.xlsx"), Columns().is_known)
    assert (list(table.itertuples(index=False)), placement) == (ROWS[:2], Placement("Sheet", 3, [4, 6]))


def test_hidden_sheets_are_passed_over_and_a_formula_without_a_result_is_no_blank(caplog):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("old")):
        for row in (["text", "label", "short"], *((*row, "=LEFT(A2, 9)") for row in ROWS)):
            sheet.append(row)
    book["old"].sheet_state = "hidden"
    book.save("a.xlsx")
    assert rows_of("a.xlsx") == rows_of("a.xlsx", sheet="old") == ROWS
    assert not caplog.text
    with pytest.raises(InputError, match="no stored result, such as C2"):
        load_dataset("a.xlsx", text_column="short")


@pytest.mark.parametrize("kind", [pa.string(), pa.list_(pa.string()), pa.dictionary(pa.int32(), pa.string())], ids=str)
def test_a_packed_file_is_as_large_as_what_it_holds(kind, monkeypatch):
    cell = ["long " * 200] if pa.types.is_list(kind) else "long " * 200
    pq.write_table(pa.table({"text": pa.array([cell] * 300, kind)}), "a.parquet")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 400_000)
    assert len(read_source(Path("a.parquet"))) == 300
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 200_000)
    with pytest.raises(InputError, match="the limit is"):
        read_source(Path("a.parquet"))


def test_one_task_is_one_row():
    task = {"id": 1, "annotations": [{"result": [{"value": {"choices": ["late"]}}]}], "data": {"text": TEXTS[0]}}
    with_spans = {"text": TEXTS[0], "label": "late", "spans": [{"start": 0, "label": "THING"}]}
    for content in ([task], task, with_spans, {"description": "March", "rows": [with_spans]}):
        rows = Columns().rows(read_source(Path(saved(json.dumps(content), "a.json"))), "it")
        assert (rows.texts, rows.labels) == (TEXTS[:1], ["late"])


def test_verdicts_on_one_suggestion_are_the_labels():
    frame = pd.DataFrame({"text": list("abc"), "label": "BILLING", "answer": ["accept", "reject", "ignore"]})
    with pytest.raises(InputError, match="--label-column answer"):
        load_dataset(frame)
    assert rows_of(frame, label_column="answer") == [("a", "accept"), ("b", "reject"), ("c", "")]


@pytest.mark.parametrize(
    ("name", "line"),
    [("messages", "{1}\t{0}"), ("cooking.valid", "__label__{1} {0}"), ("a.txt", '{{"1": "{1}", "2": "{0}"}}')],
)
def test_a_text_file_may_have_any_suffix(name, line):
    saved("\n".join(line.format(*row) for row in ROWS), name)
    positions = {} if "valid" in name else {"no_header": True, "text_column": "2", "label_column": "1"}
    assert rows_of(name, **positions) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.txt", "TY  - JOUR\nTI  - Sleep\nER  -\n", "is RIS"),
        ("a.nbib", "PMID- 123\nTI  - Sleep\n", "is PubMed"),
        ("a.bib", "% mine\n@article{key,\n title = {Sleep}}\n", "is BibTeX"),
        ("a.csv", "<!DOCTYPE html>\n<html>", "HTML"),
        ("a.csv.gz", "x", "Unpack"),
        ("a.bin", b"\x89\0\0\x01\xff", "not text"),
    ],
)
def test_another_format_is_named(name, content, said):
    with pytest.raises(InputError, match=said):
        load_dataset(saved(content, name))
