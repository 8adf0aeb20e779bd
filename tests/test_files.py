"""Users' files, as users save them."""

import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from toys import toy_frame

from sstc_bench import InputError, label, load_dataset, plan
from sstc_bench.data.files import limits
from sstc_bench.data.files.folders import read_source
from sstc_bench.data.files.write import write_table

ROWS = [("Café, “très” bon – naïve", "a"), ('He said "no"\nand left', "b"), ("€5; or 6", ""), ("plain", "a")]
FRAME = pd.DataFrame(ROWS, columns=["text", "label"])
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")


def rows_of(source, **options):
    corpus = load_dataset(source, **options)
    return [
        (t, corpus.classes[c] if c >= 0 else "") for t, c in zip(corpus.train.texts, corpus.train.labels, strict=True)
    ]


def saved(content, name="data.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        *(FRAME.to_csv(index=False, sep=separator) for separator in ";\t|"),
        FRAME.to_csv(),
        CLEAN.replace("plain", "\n,\nplain") + ",\n\n",
        "Support tickets, March\n\n" + CLEAN,
        "Export,\n,\n" + CLEAN,
        CLEAN.replace("text,label", " TEXT ,Category"),
    ],
)
def test_a_csv_file_gives_the_clean_result(content):
    assert rows_of(saved(content)) == ROWS


def test_other_formats_give_the_same_rows():
    FRAME.to_parquet("a.parquet")
    FRAME.to_excel("a.xlsx", startrow=2)
    FRAME.to_csv("a.tsv", sep="\t", index=False)
    saved("\n".join(json.dumps({"Text": text, "Label": label or None}) for text, label in ROWS), "a.jsonl")
    for source in ("a.parquet", "a.xlsx", "a.tsv", "a.jsonl", FRAME):
        assert rows_of(source) == ROWS


def test_a_folder_per_class():
    for name in ("spam/1.txt", "ham/1.txt", "ham/.DS_Store", "unlabeled/1.txt"):
        Path("mail", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mail", name).write_text(name)
    assert rows_of("mail") == [("ham/1.txt", "ham"), ("spam/1.txt", "spam"), ("unlabeled/1.txt", "")]


def test_a_hugging_face_data_set_keeps_its_class_names(monkeypatch):
    import datasets

    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"]))
    train = datasets.Dataset.from_dict({"text": list("abc"), "label": [1, 0, -1]}, features)
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: {"train": train})
    assert rows_of("hf:someone/reviews") == [("a", "yes"), ("b", "no"), ("c", "")]


def test_labels_are_names():
    names = ["NA", "None", "-1", "1, 2, 5", "nan", "007"]
    pd.DataFrame({"text": "x", "label": names}).to_csv("a.csv", index=False)
    assert [label for _, label in rows_of("a.csv", keep_label="NA,None,nan")] == names


def test_integers_with_blanks_stay_integers():
    frame = pd.DataFrame({"text": list("abc"), "label": [1, None, 2]})
    frame.to_csv("a.csv"), frame.to_excel("a.xlsx"), frame.to_parquet("a.parquet")
    for source in ("a.csv", "a.xlsx", "a.parquet", frame):
        assert load_dataset(source).classes == ["1", "2"]


def test_ambiguous_columns_are_listed_and_flags_settle_them():
    saved("body,comment,class\na,b,x\nc,d,y\n")
    with pytest.raises(InputError, match=r"'body' and 'comment' could.*columns are 'class'.*--text-column"):
        load_dataset("data.csv")
    assert rows_of("data.csv", text_column="comment") == [("b", "x"), ("d", "y")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", 'text,label\n"open,a\nb,b\n', "Row 2 .* quotation mark"),
        ("a.csv", "text,label\na, b,x\n", "Row 2 .* 3 cells"),
        ("a.csv", "text,label\na,x\n", "only the class 'x'"),
        ("a.jsonl", '{"text": "a"}\n{"text"\n', "Line 2"),
        ("a.parquet", "PAR1", "not a whole Parquet"),
        ("a.xlsx", "PK", "not a whole Excel"),
        ("a.pdf", "x", "Save it as"),
    ],
)
def test_a_broken_file_is_named(name, content, message):
    with pytest.raises(InputError, match=message):
        load_dataset(saved(content, name))


def test_limits():
    with Path("big.csv").open("wb") as stream:
        stream.truncate(limits.MAX_FILE_BYTES + 1)
    long = pd.DataFrame({"text": ["a", "a" * (limits.MAX_TEXT_CHARACTERS + 1)], "label": ["x", "y"]})
    for source in ("big.csv", long, pd.DataFrame({"text": "a", "label": range(limits.MAX_CLASSES + 1)})):
        with pytest.raises(InputError, match="the limit is"):
            load_dataset(source)


def test_warnings():
    frame = toy_frame(5)
    assert load_dataset(frame, test=toy_frame(2, 1)).caveats == []
    assert "2 of 2 test texts are also in train" in load_dataset(frame, test=frame[:2]).caveats[0]
    frame.loc[frame.index[frame.label == "sport"][:2], "label"] = "Sport"
    assert "'Sport' and 'sport'" in load_dataset(frame).caveats[0]


@pytest.mark.parametrize("invisible", ["\x85", "\x96\x97", "\u200b\u00ad", "\x10"])
def test_valid_utf_8_is_utf_8(invisible):
    text = f"café {invisible * 30} olé"
    assert rows_of(saved(f"text,label\n{text},a\nb,b\n"))[0] == (text, "a")


@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
@pytest.mark.parametrize("order", [1, -1])
def test_stray_quotation_marks_swallow_no_row_of_an_unquoted_file(name, order):
    rows = [('"Sorry, he said', "a"), ("one, two, three", "b"), ("no label", ""), ('a screen of 12"', "b")]
    content = "".join("\t".join(row[::order]) + "\n" for row in [("note", "kind"), *rows])
    assert rows_of(saved(content, name), text_column="note", label_column="kind") == rows
    assert rows_of(name, text_column=str(1 if order == 1 else 2), label_column=str(2 if order == 1 else 1)) == rows


def test_a_quoted_cell_may_hold_tabs_and_lines():
    rows = [("a\tb\tc\nd", "x"), ("plain", "y")]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("a.tsv", sep="\t", index=False)
    assert rows_of("a.tsv") == rows


def test_a_parquet_file_s_index_is_kept():
    FRAME.set_index("text").to_parquet("a.parquet")
    assert rows_of("a.parquet") == ROWS
    FRAME.set_axis([7, 8, 9, 10]).to_parquet("a.parquet")
    assert read_source(Path("a.parquet"))["index"].tolist() == [7, 8, 9, 10]


def test_workbooks(caplog):
    book = openpyxl.Workbook()
    book.active.title = "legend"
    for row in (["label", "description"], ["a", "the first"], ["b", "the second"]):
        book.active.append(row)
    sheet = book.create_sheet("tickets")
    for row in (["body", "kind"], ["one_x000D_\ntwo", "a"], ["three"], ["four", "b"]):
        sheet.append(row)
    sheet.merge_cells("B2:B3")
    book.save("a.xlsx")
    assert rows_of("a.xlsx", label_column="kind") == [("one\ntwo", "a"), ("three", "a"), ("four", "b")]
    assert "Reading the sheet 'tickets'" in caplog.text
    assert rows_of("a.xlsx", sheet="Legend")[0] == ("the first", "a")
    with pytest.raises(InputError, match="tickets"):
        load_dataset("a.xlsx", sheet="ticket")


def test_long_integers_and_leading_spaces_come_back_as_they_were():
    write_table(pd.DataFrame({"id": [1234567890123456789, 5]}), Path("a.xlsx"))
    assert [cell.value for cell in openpyxl.load_workbook("a.xlsx").active["A"]] == ["id", "1234567890123456789", 5]
    assert read_source(Path(saved("text,label,code\na,b,  7\n"))).code[0] == "  7"
    assert rows_of(saved('text, label\na, "x, y"\nb, z\n')) == [("a", "x, y"), ("b", "z")]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["1", "1.0", "2.0"], ["1", "2"]),
        (["1.0", "1.5"], ["1.0", "1.5"]),
        (["caf\u00e9", "cafe\u0301", "x"], ["café", "x"]),
    ],
)
def test_two_spellings_of_one_label_are_one_class(labels, classes):
    assert load_dataset(pd.DataFrame({"text": "x", "label": labels})).classes == classes


def test_json_as_tools_write_it():
    records = [{"text": text, "label": [label] if label else []} for text, label in ROWS]
    whole = (records, {"version": 1, "data": records}, FRAME.to_dict(), FRAME.to_dict("list"))
    for content in (*(json.dumps(each, indent=2) for each in whole), "".join(json.dumps(r, indent=1) for r in records)):
        assert rows_of(saved(content, "a.json")) == ROWS
    with pytest.raises(InputError, match="one plain value"):
        load_dataset(saved('{"text": "a", "label": {"x": "y"}}', "a.jsonl"))


def test_fasttext_lines():
    content = '__label__a "Hello, he said\nno label here\nlast __label__b\n'
    assert rows_of(saved(content, "a.txt")) == [('"Hello, he said', "a"), ("no label here", ""), ("last", "b")]


def test_a_file_without_a_header(cli):
    saved('"1","A title","Its body"\n"2","Another",""\n"1","A third","Its body"\n')
    assert "header of data.csv seems to be missing" in cli("label", "data.csv", "--out", "out.csv", status=2).stderr
    positions = ("--text-column", "2,3", "--label-column", 1, "--method", "tfidf+svm")
    assert "--no-header" in cli("label", "data.csv", "--out", "out.csv", *positions, status=2).stderr
    cli("label", "data.csv", "--out", "out.csv", "--no-header", *positions)
    assert len(pd.read_csv("out.csv")) == 3
    found = rows_of("data.csv", no_header=True, text_column="2,3", label_column="1")
    assert found == [("A title Its body", "1"), ("Another", "2"), ("A third Its body", "1")]


def test_a_tiny_pool_is_noticed(caplog):
    frame = toy_frame(10)
    frame.loc[1, "label"] = None
    plan("tfidf+svm", frame, baseline=None)
    assert "--labels 10%" in caplog.text


@pytest.mark.parametrize("words", [("😀 🎉", "😡 👎"), ("我的退款有问题", "我的包裹有问题"), ("ขอคืนเงิน", "ส่งพัสดุ")])
def test_tf_idf_reads_emoji_and_unspaced_scripts_and_gets_no_advice_on_encoders(words, caplog):
    frame = pd.DataFrame({"text": words * 5, "label": ["a", "b"] * 3 + [None] * 4})
    assert label(frame, method="tfidf+svm").table.predicted.tolist() == ["a", "b"] * 5
    assert "encoder" not in caplog.text


def test_an_encoder_that_cannot_read_the_texts_says_so(encoder, caplog):
    frame = pd.DataFrame({"text": [chr(0x1F600 + n) for n in range(12)], "label": ["a", "b"] * 3 + [None] * 6})
    label(frame, method="bert+svm", encoder=encoder)
    assert all(said in caplog.text for said in ("unable to read", "got one class"))
