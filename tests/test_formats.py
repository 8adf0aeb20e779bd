"""Files that earlier releases wrote. They are never regenerated: a new format gets a new folder."""

import io
import json
import shutil
import zipfile
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import save_encoder, save_masked_model, save_prompted_encoder, toy_frame

from sstc_bench import InputError, compare, label, load_model
from sstc_bench.models.readers import Reader
from sstc_bench.runs.tuning_file import load_tuned

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in FORMATS.glob("*/table.csv")), ids=lambda path: path.name
)
def test_stored_results_give_the_table_that_they_gave(folder):
    numbers = ["n", "mean", "sd", "diff", "ci_low", "ci_high", "p_ttest", "p_holm"]
    test = "crossed" if "p_crossed" in pd.read_csv(folder / "table.csv") else "ttest"
    np.testing.assert_allclose(
        compare(folder, test=test).frame()[numbers].astype(float), pd.read_csv(folder / "table.csv")[numbers]
    )


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*/*.sstc")), ids=lambda path: f"{path.parent.name} {path.stem}")
def test_a_saved_model_predicts_what_it_predicted(path, fp32):
    save_encoder("encoder")
    save_masked_model("masked")
    save_prompted_encoder("prompted")
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(load_model(path).predict_proba(list(expected)), list(expected.values()), atol=1e-3)


def test_the_crossed_test_reads_the_oldest_results():
    tested = compare(FORMATS / "1").frame().dropna(subset="diff")
    assert tested.p_crossed.notna().all()
    assert set(tested.test) == {"crossed"}


def test_a_tuning_file_and_a_model_s_estimate_open(fp32):
    assert set(load_tuned(FORMATS / "1-packed/tuned.toml").methods) == {"supervised", "chorus"}
    assert load_tuned(FORMATS / "2/tuned.toml").methods["protograph"].settings == {"neighbors": 19, "ridge": 1.23}
    older, newest = (load_tuned(FORMATS / f"{each}/tuned.toml") for each in "23")
    assert (older.tuning("chorus", "").from_untuned, newest.tuning("selftrain", "").from_untuned) == (False, True)
    save_encoder("encoder"), save_masked_model("masked")
    model = load_model(FORMATS / "1-packed/chorus.sstc")
    assert (model.estimate.folds, model.detector.can_judge) == (5, True)


def schema_of(path):
    with zipfile.ZipFile(path) as outer, zipfile.ZipFile(io.BytesIO(outer.read("state.skops"))) as inner:
        return inner.read("schema.json").decode()


def with_schema(path, schema, target):
    with zipfile.ZipFile(path) as outer, zipfile.ZipFile(io.BytesIO(outer.read("state.skops"))) as inner:
        with zipfile.ZipFile(state := io.BytesIO(), "w") as changed:
            for name in inner.namelist():
                changed.writestr(name, schema if name == "schema.json" else inner.read(name))
        with zipfile.ZipFile(target, "w") as written:
            written.writestr("model.json", outer.read("model.json"))
            written.writestr("state.skops", state.getvalue())
    return target


@pytest.mark.parametrize("module", ["sstc_bench.storage.cache", "subprocess"])
def test_the_migration_leaves_unlisted_classes_refused(module):
    save_encoder("encoder")
    schema = schema_of(path := FORMATS / "1-packed/labelspread.sstc")
    forged = schema.replace('"Vote"', '"Stopwatch"').replace("sstc_methods.labelspread", module)
    assert forged != schema
    with pytest.raises(InputError, match="Stopwatch, which is not safe"):
        load_model(with_schema(path, forged, "forged.sstc"))


@pytest.mark.parametrize("method", ["chorus", "labelspread"])
def test_a_new_model_names_none_of_our_modules_and_all_of_its_readers(method, encoder):
    label(toy_frame(6), method=method, encoder=encoder, folds=0, save_model="model.sstc")
    assert not any(package in schema_of("model.sstc") for package in ("sstc_bench", "sstc_methods"))
    with zipfile.ZipFile("model.sstc") as archive:
        (reader,) = json.loads(archive.read("model.json"))["readers"]
    assert list(reader) == [field.name for field in fields(Reader)]


@pytest.mark.parametrize("method", ["chorus", "selftrain", "supervised"])
def test_a_model_follows_its_encoder_to_a_new_folder(cli, method):
    toy_frame(6).to_csv("rows.csv", index=False)
    training = ("label", "rows.csv", "--out", "a.csv", "--method", method, "--folds", 0)
    cli(*training, "--encoder", save_encoder("here"), "--save-model", "model.sstc")
    shutil.move("here", "there")
    Path("there/.DS_Store").write_bytes(b"icons")
    applying = ("label", "rows.csv", "--out", "b.csv", "--model", "model.sstc")
    assert "new place with --encoder" in cli(*applying, status=2).stderr
    assert "is not the encoder" in cli(*applying, "--encoder", save_masked_model("other"), status=2).stderr
    cli(*applying, "--encoder", "there")
    assert pd.read_csv("b.csv").confidence.tolist() == pd.read_csv("a.csv").confidence.tolist()
