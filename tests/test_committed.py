"""What the repository shows is what its packed runs give. `make tables` mends a failure here."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from sstc_bench.data.cards import all_cards
from sstc_bench.plugins import registry
from sstc_bench.profiles import get_profile
from sstc_bench.runs.tuning_file import load_tuned
from sstc_bench.runs.untuned import untuned_settings
from sstc_bench.studies.study import load_study
from tools import tables
from tools.sections import chart, claims, leaderboard
from tools.tuning import CHECKED_PROFILES, KEPT, PLANS

FOLDERS = sorted({path.parent for path in tables.RESULTS.glob("*/table*")})


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_committed_tables_are_what_their_runs_give(folder):
    texts = [path for path in folder.iterdir() if re.fullmatch(r"(table|details|scores|report-).*", path.name)]
    shutil.copytree(folder / "packed", Path(folder.name, "packed"))
    for path in texts:
        Path(folder.name, path.name).write_text("stale")
    tables.rebuild(Path(folder.name))
    for path in texts:
        rebuilt = Path(folder.name, path.name)
        if path.suffix == ".csv":  # unrounded, so the last digits follow the machine
            pd.testing.assert_frame_equal(pd.read_csv(rebuilt), pd.read_csv(path))
        else:
            assert rebuilt.read_text() == path.read_text(), path.name


def test_the_manual_s_figures_are_those_of_the_committed_tables():
    assert [page.name for page in tables.pages() if tables.refreshed(page) != page.read_text()] == []
    assert not chart.is_stale()


@pytest.mark.parametrize("page", ["README.md", "docs/papers.md", "docs/pgpl-claims.md"])
def test_no_score_is_typed_by_hand(page):
    prose = re.sub(r"```.*?```", "", tables.SECTION.sub("", (tables.ROOT / page).read_text()), flags=re.DOTALL)
    assert re.findall(r"(?<!Python )\b\d+\.\d\b", prose) == []


@pytest.mark.parametrize("profile", leaderboard.PROFILES)
def test_the_manual_marks_the_gains_that_the_leaderboard_marks(profile):
    ranking = (tables.RESULTS / f"leaderboard/table-{profile}.md").read_text().split("\n\n")[1]
    rows = [line.split(" | ") for line in ranking.splitlines()[2:]]
    marked = {row[0].removeprefix("| "): row[3].lstrip("+−.0123456789") for row in rows}
    assert leaderboard.standings(profile).mark.to_dict() == marked


def test_the_interval_over_corpora_is_student_s():
    scores = pd.DataFrame({"supervised": [0.5, 0.6, 0.7], "other": [0.51, 0.62, 0.73]})
    found = leaderboard.over_corpora(scores).loc["other"]
    assert (found.lowest, found.highest) == pytest.approx((-0.00484, 0.04484), abs=1e-5)  # 0.02 ± 4.303 * 0.01 / √3


@pytest.mark.parametrize(
    ("rivals", "verdict"),
    [
        ([(-1, 0.01), (-1, 0.01)], "Supported"),
        ([(-1, 0.01), (1, 0.2)], "Partly supported"),
        ([(-1, 0.01), (1, 0.01)], "Mixed"),
        ([(-1, 0.2), (1, 0.01)], "Contradicted"),
        ([(-1, 0.2), (1, 0.2)], "No difference found"),
    ],
)
def test_a_claim_s_verdict_follows_from_its_rivals_differences(rivals, verdict):
    cells = pd.DataFrame(rivals, columns=["diff", "p_holm"]).assign(ci_low=-0.03, ci_high=0.01, metric="accuracy")
    tests = claims.reversed_tests(cells)
    assert claims.verdict(tests) == verdict
    assert ("3.0 points" in claims.evidence(tests)) == any(p > 0.05 for _, p in rivals)


def test_the_leaderboard_s_groups_agree_with_the_cards():
    study, cards = load_study("leaderboard"), all_cards()
    groups = {name: set(members) for name, members in study.groups.items()}
    assert (
        set(study.datasets)
        == {name for name, card in cards.items() if not card.several_labels}
        - {"yahoo_answers", "ag_news", "ag_news_sat", "csl_chinese", "dbpedia", "threecrises"}
        == groups["unseen"] ^ groups["developed"]
    )
    for task in ("topic", "sentiment", "intent", "emotion", "offence"):
        assert groups[task] == {name for name in study.datasets if cards[name].task == task}
    assert groups["foreign"] == {name for name in study.datasets if cards[name].language != "en"}


@pytest.mark.parametrize("profile", PLANS)
def test_the_defaults_are_the_winners_of_equal_searches(profile):
    known, tuned = registry.discover(), load_tuned(tables.RESULTS / f"tuning/{profile}.toml")
    assert set(tuned.methods) == {"supervised", *PLANS[profile]["methods"].split(",")}
    assert tuned.budget.encoder == ",".join(get_profile(profile).encoders)
    rejected = set()
    if profile in CHECKED_PROFILES:
        checked = pd.read_csv(tables.RESULTS / f"tuning/{profile}-check.csv")
        assert set(checked.method) == set(tuned.methods)
        rejected = set(checked.method[checked.rejected])
    for name, winner in tuned.methods.items():
        assert winner.trials == PLANS[profile]["trials"]
        method = known[name]().adopt(get_profile(profile))
        expected = untuned_settings(method, winner.settings) if name in rejected else winner.settings
        assert name in KEPT.get(profile, ()) or expected.items() <= method.settings.items()
