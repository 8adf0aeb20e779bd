import re
import runpy
from pathlib import Path

from sstc_bench.plugins import registry
from sstc_bench.studies.study import load_study

ROOT = Path(__file__).parents[1]


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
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
    (plugin,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert plugin == (ROOT / "docs/examples/centroids.py").read_text()
    Path("centroids.py").write_text(plugin)
    small = {"check": ["--encoder", encoder], "split": ["--dataset", data, "--seeds", 2]}
    small["run"] = [*small["check"], *small["split"], "--jobs", 1, "--set", "all.steps=5"]
    small["tune"] = [*small["run"], "--trials", 2]
    printed = ""
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        program, *words = line.partition(">")[0].split()
        if program == "python":
            runpy.run_path(ROOT / "docs/examples" / words[0])
        else:
            printed += cli(*words, *small.get(words[0], [])).stdout
    latex = printed.partition(r"\begin{table}")[2]
    assert all(part in latex for part in ("naive-bayes &", "Tuned with 2 trials", "was it the unlabelled text?"))
