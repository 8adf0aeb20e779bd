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
from sstc_bench.studies.study import load_study
from tools import tables
from tools.tuning import PLANS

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


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_manual_s_tables_are_the_committed_ones(page):
    assert tables.refreshed(page) == page.read_text()


def test_the_readme_has_no_figure_outside_its_table():
    prose = re.sub(r"<!-- make tables.*\n\n(\|.*\n)+|```.*?```|Python 3\.\d+", "", tables.README.read_text())
    assert re.findall(r"\d\.\d", prose) == []


def test_the_readme_s_headline_is_what_the_leaderboard_shows():
    def above_the_baseline(profile):
        ranking = (tables.RESULTS / f"leaderboard/table-{profile}.md").read_text().split("\n\n")[1]
        return re.findall(r"^\| ([^|]+) \|.*\+[\d.]+\\\*", ranking, re.MULTILINE)

    readme = " ".join(tables.README.read_text().split())
    assert "no method is significantly above it in macro-F1 with a small encoder" in readme
    assert above_the_baseline("quick") == []
    assert "(`strong`), `chorus`, self-training and UDA are." in readme
    assert above_the_baseline("strong") == ["chorus", "selftrain", "uda"]


def test_the_leaderboard_s_groups_agree_with_the_cards():
    study, cards = load_study("leaderboard"), all_cards()
    groups = {name: set(members) for name, members in study.groups.items()}
    assert (
        set(study.datasets)
        == set(cards) - {"yahoo_answers", "ag_news", "ag_news_sat", "csl_chinese", "dbpedia", "threecrises"}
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
    for name, winner in tuned.methods.items():
        assert winner.trials == PLANS[profile]["trials"]
        assert "+" in name or winner.settings.items() <= known[name]().adopt(get_profile(profile)).settings.items()
