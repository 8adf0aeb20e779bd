import re
from pathlib import Path

import pytest
from toys import write_plugin

from sstc_bench import check_method, run
from sstc_bench.labeling.saved.model import load_model

DOCS = Path(__file__).parents[1] / "docs"


def scores(data):
    return run("mine", data, plugins=["mine.py"], baseline=None, seeds=2)


@pytest.mark.parametrize("name", ["bayes", "infomax", "contrast"])
def test_the_examples_in_the_docs(cli, data, encoder, name):
    path = DOCS / "examples" / f"{name}.py"
    assert path.read_text() in (DOCS / "own-method.md").read_text()
    assert cli("check", path, "--encoder", encoder).stdout.split() == ["ok", name]
    runs = run(name, data, plugins=[path], baseline=None, seeds=1, labels=10, profile="quick", encoder=encoder)
    assert runs.accuracy[0] > 0.45


def test_an_edit_never_gets_the_old_score_back(data):
    write_plugin()
    before = scores(data)
    write_plugin(answer="found[:, ::-1]")
    assert scores(data).accuracy.tolist() != before.accuracy.tolist()


def test_nor_does_an_edit_of_a_file_that_it_imports(data):
    path = Path(write_plugin(answer="found[:, ::STEP]"))
    path.write_text("from neighbour import STEP\n" + path.read_text())
    found = []
    for step in ("+1", "-1"):
        Path("neighbour.py").write_text(f"STEP = {step}")
        found.append(scores(data).accuracy.tolist())
    assert found[0] != found[1]


@pytest.mark.parametrize(
    ("answer", "told"),
    [("found[:, 0]", "shape"), ("found * np.nan", "NaN"), ("found * 2", "summing to 1"), ("None", "None")],
)
def test_a_wrong_answer_is_told_so(data, answer, told):
    write_plugin(answer=answer)
    assert all(told in error for error in scores(data).error)


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ({"fit": "self.seed = time.time_ns()"}, "one seed"),
        ({"answer": "(found + found.mean(0)) / 2"}, "other texts in its batch"),
        ({"fit": "{}['absent']"}, r"KeyError.*mine.py, line 19"),
    ],
)
def test_the_contract_finds_each_fault(cli, fault, told):
    check_method("mine", plugins=[write_plugin()])
    with pytest.raises(AssertionError, match=told):
        check_method("mine", plugins=[write_plugin(**fault)])
    assert "FAILED" in cli("check", "--plugin", "mine.py", status=1).stdout


def test_a_file_that_cannot_load_is_bad_input(cli):
    assert "line 19" in cli("list", "--plugin", write_plugin(fit="if"), status=2).stderr


def test_an_entry_point_adds_a_method(spawn, tmp_path):
    (about := tmp_path / "site" / "theirs-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[sstc_bench.methods]\nmine = theirs:Mine\nbroken = absent:Method\n")
    write_plugin(path=about.parent / "theirs.py")
    listed, warned = spawn("sstc_bench", "list", PYTHONPATH=str(about.parent)).communicate()
    assert re.search(r"mine +Draws each text's scores", listed)
    assert "absent:Method" in warned


def test_a_plug_in_may_use_everyday_names_for_its_own_things(cli, data):
    path = Path(write_plugin(fit="self.models, self.logits = [self.family], self.build()"))
    own = "    family: str = 'a'\n\n    def build(self):\n        return 1\n\n    def fit("
    path.write_text(path.read_text().replace("    def fit(", own))
    cli("list", "--plugin", path)
    cli(
        "label",
        data / "train.csv",
        "--out",
        "o.csv",
        "--plugin",
        path,
        "--method",
        "mine",
        "--set",
        "mine.family=b",
        "--save-model",
        "m",
    )
    assert load_model("m", [path]).method.models == ["b"]
