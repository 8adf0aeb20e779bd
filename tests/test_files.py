"""Users' files, as users save them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from toys import toy_frame

from sstc_bench import InputError, load_dataset, plan
from sstc_bench.data import limits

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
    assert [label for _, label in rows_of("a.csv")] == names


def test_integers_with_blanks_stay_integers():
    frame = pd.DataFrame({"text": list("abc"), "label": [1, None, 2]})
    frame.to_csv("a.csv"), frame.to_excel("a.xlsx"), frame.to_parquet("a.parquet")
    for source in ("a.csv", "a.xlsx", "a.parquet", frame):
        assert load_dataset(source).classes == ["1", "2"]


def test_ambiguous_columns_are_listed_and_flags_settle_them():
    saved("body,comment,class\na,b,x\nc,d,y\n")
    with pytest.raises(InputError, match=r"columns are 'body', 'comment', 'class'.*--text-column"):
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


def test_warnings(caplog):
    frame = toy_frame(5)
    assert load_dataset(frame, test=toy_frame(2, 1)).caveats == []
    assert "2 of 2 test texts are also in train" in load_dataset(frame, test=frame[:2]).caveats[0]
    frame.loc[frame.index[frame.label == "sport"][:2], "label"] = "Sport"
    assert "'Sport' and 'sport'" in load_dataset(frame).caveats[0]
    plan("tfidf+svm", frame.assign(text="Ich habe das Paket nicht bekommen " + frame.index.astype(str)))
    assert "paraphrase-multilingual" in caplog.text
