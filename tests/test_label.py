import shlex
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from skops import io
from toys import noisy_frame, save_encoder, toy_frame

from benchmarks.mock_endpoint import Endpoint, asked_text, serving
from sstc_bench import InputError, label, load_model
from sstc_bench.labeling.estimates.cross_validation import assign_folds
from sstc_bench.method import Labeled
from sstc_bench.profiles import PROFILES

SVM = ("--method", "tfidf+svm")


@pytest.fixture
def tickets():
    """Returns the true labels. The file has 30 of them."""
    frame = toy_frame(30).replace({"label": {"cooking": "=1+1", "sport": "True"}})
    shown = frame.assign(id=[f"{row:04}" for row in range(90)], label=frame.label.where(frame.index % 3 == 0))
    shown.to_csv("tickets.csv", index=False)
    return frame.label


def read(path):
    readers = {".csv": pd.read_csv, ".xlsx": pd.read_excel}
    return readers[Path(path).suffix](path, dtype=str, keep_default_na=False)


def test_every_row_comes_back_in_order_with_its_columns(cli, tickets):
    assert "5-fold" in cli("label", "tickets.csv", "--out", "out.xlsx", "--random-labels", *SVM).stdout
    found = read("out.xlsx")
    assert found[["text", "label", "id"]].equals(read("tickets.csv"))
    assert (found.predicted == tickets).mean() > 0.8
    assert found.confidence.astype(float).between(1 / 3, 1).all()
    assert {cell.data_type for cell in openpyxl.load_workbook("out.xlsx").active["D"]} == {"s"}


def test_a_formula_stays_text_in_a_csv_file(cli, tickets):
    assert "apostrophe" in cli("label", "tickets.csv", "--out", "out.csv", *SVM).stderr
    assert set(read("out.csv").predicted) == {"'=1+1", "True", "weather"}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_other_formats_keep_names_as_they_are(tickets, suffix):
    result = label("tickets.csv", f"out.{suffix}", method="tfidf+svm", folds=0)
    found = pd.read_parquet("out.parquet") if suffix == "parquet" else pd.read_json("out.jsonl", lines=True)
    assert found.predicted.tolist() == result.table.predicted.tolist()


def test_the_input_is_never_overwritten(cli, tickets):
    before = Path("tickets.csv").read_bytes()
    Path("link.csv").symlink_to("tickets.csv")
    for words in (["--out", "./tickets.csv"], ["--out", "link.csv"], ["--out", "a.csv", "--save-model", "tickets.csv"]):
        assert "overwrite" in cli("label", "tickets.csv", *words, *SVM, status=2).stderr
    assert Path("tickets.csv").read_bytes() == before


def test_the_estimate_is_not_fooled_by_labels_that_mean_nothing():
    frame = noisy_frame(40)
    frame["label"] = np.random.default_rng(0).permutation(frame.label)
    estimate = label(pd.concat([frame, frame]), method="tfidf+rf", random_labels=True).estimate
    assert estimate.texts == 120
    assert estimate.accuracy < 0.5
    assert estimate.low < estimate.accuracy < estimate.high


def test_an_inaccurate_model_names_the_command_for_the_slower_profile(cli, quick, monkeypatch):
    monkeypatch.setitem(PROFILES, "quick", quick)
    rows = toy_frame(20).rename(columns={"text": "the words"})
    guessed = np.random.default_rng(0).permutation(rows.label)
    rows.assign(label=pd.Series(guessed).where(rows.index < 40)).to_csv("my file.csv", index=False)
    words = [
        "label",
        "my file.csv",
        "--out",
        "out.csv",
        "--text-column",
        "the words",
        "--random-labels",
        "--folds",
        "2",
    ]
    suggested = shlex.split(cli(*words).stdout.partition("sstc-bench ")[2].splitlines()[0])
    assert suggested == [*words, "--profile", "laptop"]
    assert "laptop" not in cli(*words, *SVM).stdout


def test_folds_share_each_class_out():
    labels = np.repeat([0, 1], [10, 5])
    folds = assign_folds(Labeled(list(map(str, range(15))), labels), 5, 0)
    assert pd.crosstab(labels, folds).to_numpy().tolist() == [[2] * 5, [1] * 5]


def test_a_saved_model_labels_new_texts_from_any_folder(cli, tickets, encoder, monkeypatch, tmp_path):
    Path("encoder").symlink_to(encoder)
    cli("label", "tickets.csv", "--out", "first.xlsx", "--encoder", "./encoder", "--save-model", "model.sstc")
    first = read("first.xlsx")
    Path("later").mkdir()
    monkeypatch.chdir("later")
    first[["text"]].to_csv("new.csv", index=False)
    cli("label", "new.csv", "--out", "second.xlsx", "--model", "../model.sstc")
    shown = ["text", "predicted", "confidence"]
    assert read("second.xlsx")[shown].equals(first[shown])
    assert load_model("../model.sstc").predict(first.text).predicted.tolist() == first.predicted.tolist()


def test_loading_runs_no_code_from_the_file(tickets):
    label("tickets.csv", method="tfidf+svm", folds=0, save_model="model.sstc")
    with zipfile.ZipFile("model.sstc") as good, zipfile.ZipFile("bad.sstc", "w") as bad:
        bad.writestr("model.json", good.read("model.json"))
        bad.writestr("state.skops", io.dumps({"settings": {}, "state": toy_frame}))
    with pytest.raises(InputError, match="not safe to load"):
        load_model("bad.sstc")
    Path("cut.sstc").write_bytes(Path("model.sstc").read_bytes()[:300])
    with pytest.raises(InputError, match="not a whole saved model"):
        load_model("cut.sstc")


def test_a_stored_model_of_format_3_knows_how_it_was_used(fp32):
    save_encoder("encoder")
    model = load_model(Path(__file__).parent / "formats/3/chorus.sstc")
    assert (model.text_column, model.target_precision, model.values) == ("Body", 0.8, [1, 2, 3])


@pytest.fixture
def endpoint(monkeypatch, own_cache):
    with serving(Endpoint()) as served:
        monkeypatch.setenv("SSTC_BENCH_ENDPOINT", served.address)
        yield served


def test_unusable_answers_are_counted_and_alone_they_fail(cli, endpoint):
    toy_frame(4).to_csv("rows.csv", index=False)
    words = ("label", "rows.csv", "--method", "zeroshot", "--folds", 0, "--set")
    endpoint.logprobs, endpoint.reply = False, lambda _: "No idea"
    assert "12 of 12 answers" in cli(*words, "zeroshot.model=api:mute", "--out", "a.csv", status=1).stderr
    assert not Path("a.csv").exists()
    endpoint.reply = lambda prompt: "No idea" if asked_text(prompt) == toy_frame(4).text[0] else "A"
    assert "1 of 12 answers" in cli(*words, "zeroshot.model=api:shy", "--out", "a.csv").stderr
    assert pd.read_csv("a.csv").predicted.count() == 11


def test_a_saved_model_reads_vectors_from_another_address_only_when_told_to(endpoint, monkeypatch):
    rows = toy_frame(4)
    model = label(rows, method="bert+svm", encoder="api:vectors", folds=0, save_model="m.sstc").model
    with serving(Endpoint()) as other:
        monkeypatch.setenv("SSTC_BENCH_ENDPOINT", other.address)
        with pytest.raises(InputError, match=f"{endpoint.address}.*--encoder api:vectors"):
            load_model("m.sstc")
        with pytest.raises(InputError, match="another address"):
            model.predict(rows.text)
        assert not other.requests
        assert len(load_model("m.sstc", encoder="api:vectors").predict(rows.text)) == 12
        assert other.requests


def test_a_list_of_classes_or_a_flag_settles_a_label_that_looks_missing():
    rows = toy_frame(4).replace("sport", "NA")
    for settled in ({"keep_label": "NA"}, {"classes": ["NA", "cooking", "weather"]}):
        assert "NA" in label(rows, method="tfidf+svm", folds=0, **settled).model.classes
