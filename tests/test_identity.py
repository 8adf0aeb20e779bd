"""Nobody gets an old score back: helper files, revisions, precisions, and what a saved model remembers."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from toys import noisy_frame, save_encoder, write_plugin

from sstc_bench import InputError, label, load_model, plan, run
from sstc_bench.plugins import registry
from sstc_bench.runs.folder import load_records

SECOND = "from sstc_bench import Method\nimport helper\nclass Second(Method):\n    name = 'second'\n"


def scores(data, plugins=("mine.py",), **options):
    runs = run("mine", data, plugins=list(plugins), baseline=None, seeds=2, **options)
    assert runs.error.isna().all(), runs.error[0]
    return runs.accuracy.tolist()


@pytest.mark.parametrize(
    ("top", "fit", "file"),
    [
        ("import helper", "self.shift = helper.SHIFT", "helper.py"),
        ("", "import helper; self.shift = helper.SHIFT", "helper.py"),
        ("", "from parts.inner import SHIFT; self.shift = SHIFT", "parts/inner.py"),
        ("", "import middle; self.shift = middle.shift()", "helper.py"),
        ("import sys; sys.path.append(os.path.abspath('lib')); import far", "self.shift = far.SHIFT", "lib/far.py"),
    ],
)
def test_an_edit_of_a_helper_file_runs_again(data, monkeypatch, top, fit, file):
    monkeypatch.setattr(sys, "path", list(sys.path))
    path = Path(write_plugin(fit=fit))
    path.write_text(path.read_text().replace("import time", f"import time\n{top}"))
    Path("middle.py").write_text("def shift():\n    from helper import SHIFT\n    return SHIFT")
    Path(file).parent.mkdir(exist_ok=True)
    found = []
    for shift in (1, 2, 1):
        Path(file).write_text(f"SHIFT = {shift}")
        found.append(scores(data))
    assert found[0] == found[2] != found[1]
    assert len(load_records("sstc-results")[0]) == 4


def test_also_when_another_plug_in_imported_it_first(data):
    path = Path(write_plugin(fit="self.shift = helper.SHIFT"))
    path.write_text("import helper\n" + path.read_text())
    Path("second.py").write_text(SECOND)
    found = []
    for shift in (1, 2):
        Path("helper.py").write_text(f"SHIFT = {shift}")
        found.append(scores(data, ["second.py", "mine.py"]))
    assert found[0] != found[1]


def test_also_for_a_class_that_is_given_directly(data, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    write_plugin(fit="import direct_helper", path="direct.py")
    from direct import Mine

    ids = []
    for shift in (1, 2):
        Path("direct_helper.py").write_text(f"SHIFT = {shift}")
        ids.append(plan(Mine, data, baseline=None, seeds=1)[0].id)
    assert ids[0] != ids[1]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Publishes a model as Hugging Face's cache would hold it."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    name = f"owner/{tmp_path.name.strip('_')}"

    def publish(commit, family):
        home = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        save_encoder(home / "snapshots" / commit, family)
        (home / ".no_exist" / commit).mkdir(parents=True)
        (home / ".no_exist" / commit / "modules.json").touch()
        (home / "refs").mkdir(exist_ok=True)
        (home / "refs" / "main").write_text(commit)
        return name

    return publish


def test_a_new_revision_is_a_new_run_unless_no_model_is_read(data, hub):
    ids = []
    for commit in ("a" * 40, "b" * 40):
        runs = plan("bert+svm,tfidf+svm", data, encoder=hub(commit, "bert"), baseline=None, seeds=1)
        assert [list(each.identity["models"].values()) for each in runs] == [[commit], []]
        ids.append([each.id for each in runs])
    assert [before == after for before, after in zip(*ids, strict=True)] == [False, True]


def test_a_forced_precision_is_a_new_run(data, encoder, monkeypatch):
    usual = plan("supervised", data, encoder=encoder, seeds=1)[0].id
    monkeypatch.setenv("SSTC_BENCH_PRECISION", "fp32")
    assert plan("supervised", data, encoder=encoder, seeds=1)[0].id != usual


def test_a_saved_model_keeps_to_its_revision(hub):
    frame = noisy_frame(5)
    trained = label(frame, method="bert+svm", encoder=(name := hub("a" * 40, "bert")), folds=0, save_model="m.sstc")
    about = json.loads(zipfile.ZipFile("m.sstc").read("model.json"))
    assert (about["revisions"], about["method_version"]) == ({name: "a" * 40}, "1")
    hub("b" * 40, "electra")
    found = load_model("m.sstc").predict(frame.text.tolist()).confidence
    assert found.round(4).tolist() == trained.table.confidence.tolist()


def test_a_saved_model_refuses_a_changed_folder_and_warns_of_a_changed_method(encoder, monkeypatch, caplog):
    shutil.copytree(encoder, "encoder")
    label(noisy_frame(5), encoder="./encoder", folds=0, save_model="m.sstc")
    monkeypatch.setattr(registry.discover()["chorus"], "version", 99)
    load_model("m.sstc")
    assert "chorus has changed since" in caplog.text
    save_encoder("encoder", "electra")
    with pytest.raises(InputError, match="has changed since it was first used"):
        load_model("m.sstc")


@pytest.mark.parametrize(
    ("field", "value"), [("left_child", 10**6), ("right_child", 0), ("feature", 10**6), ("feature", -7)]
)
def test_a_saved_tree_s_indices_are_checked(field, value, short_training):
    model = label(noisy_frame(5), method="tfidf+rf", folds=0).model
    tree = model.method.learners["classifier"].classifier.state["estimator"].estimators_[3].tree_
    state = tree.__getstate__()
    state["nodes"] = np.array(state["nodes"])
    state["nodes"][field][0] = value
    tree.__setstate__(state)
    model.save("m.sstc")
    with pytest.raises(InputError, match="a decision tree"):
        load_model("m.sstc")
