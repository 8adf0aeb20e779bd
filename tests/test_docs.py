import importlib
import re
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toys import WORDS

from benchmarks.__main__ import PARTS
from sstc_bench.data.cards import all_cards
from sstc_bench.plugins import registry
from sstc_bench.profiles import PROFILES, get_profile
from sstc_bench.studies.study import load_study

ROOT = Path(__file__).parents[1]


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / (target or page.name)
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], page.name


def test_every_method_has_a_page():
    pages = {page.stem for page in ROOT.glob("docs/methods/*.md")}
    assert pages == {name for name in registry.discover() if "+" not in name}


def test_the_example_study_loads():
    (example,) = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/studies.md").read_text(), re.DOTALL)
    Path("mine.toml").write_text(example)
    assert [row.name for row in load_study("mine.toml").rows] == ["supervised", "pgpl", "without PAC"]


def test_the_page_for_researchers_runs_as_it_is_written(cli, data, encoder):
    page = (ROOT / "docs/researchers.md").read_text()
    shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
    small = {"check": ["--encoder", encoder], "split": ["--dataset", data, "--seeds", 2]}
    small["run"] = [*small["check"], *small["split"], "--jobs", 1, "--set", "all.steps=5"]
    small["tune"] = [*small["run"], "--trials", 2]
    small["reproduce"] = [*small["check"], *small["split"], "--jobs", 1]
    printed = ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        program, *words = line.split()
        if program == "python":
            runpy.run_path(ROOT / "docs/examples" / words[0])
        else:
            printed += cli(*words, *small.get(words[0], [])).stdout
    latex = printed.partition(r"\begin{table}")[2]
    assert all(part in latex for part in ("naive-bayes &", "Tuned with 2 trials", "With pool"))
    assert "hard assignments" in printed
    assert Path("ablation.toml").read_text() in page


def test_the_walk_for_analysts_runs_as_it_is_written(cli, encoder, monkeypatch):
    """A mirror holds toy texts under the names of hwu64's classes."""
    classes, random = all_cards()["hwu64"].classes, np.random.default_rng(0)
    topics = {name: random.choice(WORDS[8:], 3) for name in classes}
    Path("mirror/hwu64").mkdir(parents=True)
    for part, count in (("train", 70), ("test", 1)):
        rows = [
            (" ".join([*words, *random.choice(WORDS[8:], 3)]), name)
            for name, words in topics.items()
            for _ in range(count)
        ]
        pd.DataFrame(rows, columns=["text", "label"]).to_csv(f"mirror/hwu64/{part}.csv", index=False)
    monkeypatch.setenv("SSTC_BENCH_DATA", "mirror")
    monkeypatch.setitem(PROFILES, "quick", get_profile("quick", encoder))
    page, printed = (ROOT / "docs/analysts.md").read_text(), []
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        program, *words = line.split()
        if program == "python":
            monkeypatch.setattr(sys, "argv", words)
            runpy.run_path(ROOT / words[0])
        else:
            printed.append(cli(*words).stdout)
    assert "accuracy is unknown" in printed[0]
    assert "Estimated accuracy" in printed[1]
    assert pd.read_csv("3.csv").label.count() == 150 + 60
    assert {"accepted", "reviewed"} <= set(pd.read_csv("3.csv"))
    assert pd.read_csv("week.csv").unfamiliar.any()
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], scope := {})
    assert scope["classifier"].classes_.tolist() == ["billing", "delivery"]


@pytest.mark.parametrize("name", [*PARTS, "hard_variants"])
def test_every_benchmark_imports(name):
    module = importlib.import_module(f"benchmarks.{name}")
    assert callable(module.measure if name in PARTS else module.main)
