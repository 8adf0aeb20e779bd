"""Files that earlier releases wrote. They are never regenerated: a new format gets a new folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import save_encoder, save_masked_model

from sstc_bench import compare, load_model
from sstc_bench.runs.tuning_file import load_tuned

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("folder", sorted(FORMATS.glob("*/")), ids=lambda path: path.name)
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
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(load_model(path).predict_proba(list(expected)), list(expected.values()), atol=1e-3)


def test_the_crossed_test_reads_the_oldest_results():
    tested = compare(FORMATS / "1").frame().dropna(subset="diff")
    assert tested.p_crossed.notna().all()
    assert set(tested.test) == {"crossed"}


def test_a_tuning_file_and_a_model_s_estimate_open(fp32):
    assert set(load_tuned(FORMATS / "1-packed/tuned.toml").methods) == {"supervised", "chorus"}
    save_encoder("encoder"), save_masked_model("masked")
    model = load_model(FORMATS / "1-packed/chorus.sstc")
    assert (model.estimate.folds, model.detector.can_judge) == (5, True)
