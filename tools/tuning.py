"""Tune the built-in methods as their defaults were tuned: python -m tools.tuning PROFILE OUT."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench import run, tune
from sstc_bench.plugins import registry
from sstc_bench.profiles import get_profile
from sstc_bench.runs.tuning_file import Tuned
from sstc_bench.runs.untuned import untuned_settings

FROZEN = "pgpl,uda,mixtext,marginmatch,multimatch,selftrain,protograph"
FURTHER = "pseudolabel,fixmatch,flexmatch,freematch,softmatch,adamatch,jointmatch,sat,ust,cest,labelspread"
PLANS: dict[str, dict[str, Any]] = {
    "quick": {
        "methods": f"{FROZEN},chorus,{FURTHER},cotrain,bert+svm,tfidf+svm",
        "dataset": "ag_news_small,hwu64,tweet_emotion",
        "trials": 6,
        "seeds": 2,
    },
    "laptop": {"methods": "pgpl,uda,mixtext", "dataset": "hwu64,subj,tweet_emotion", "trials": 5, "seeds": 1},
    "strong": {
        "methods": FROZEN,
        "dataset": "imdb,hwu64,tweet_emotion,ag_news_small",
        "train_sample": 400,
        "trials": 12,
        "seeds": 1,
    },
}
KEPT = {"quick": {"pgpl", "bert+svm", "tfidf+svm"}}
"""These keep some or all of their untuned settings. docs/protocol.md says why."""
SAMPLE: dict[str, Any] = {"labels": 10, "train_total": 3000}
HARD_CORPUS, CHECK_SEEDS, MOST_HARM = "sst5", "1000000-1000003", 0.02
"""A winner is rejected if its macro-F1 on this corpus is more than this far below the untuned settings'."""
CHECKED_PROFILES = ("quick", "strong")


def check_on_hard_corpus(tuned: Tuned, profile: str, out: Path) -> pd.DataFrame:
    """Score each method's winning and untuned settings on held-out rows of a corpus where most guesses are wrong."""
    known, rows = registry.discover(), []
    for name, winner in tuned.methods.items():
        untuned = untuned_settings(known[name]().adopt(get_profile(profile)), winner.settings)
        scores = {}
        for column, settings in (("winner", winner.settings), ("untuned", untuned)):
            options = {"profile": profile, "holdout": True, "seeds": CHECK_SEEDS, "baseline": None, **SAMPLE}
            scores[column] = run(known[name](**settings), HARD_CORPUS, out=out, **options).macro_f1.mean()
        rows.append({"method": name, **scores, "rejected": scores["winner"] < scores["untuned"] - MOST_HARM})
    return pd.DataFrame(rows).round(4)


if __name__ == "__main__":
    profile, folder = sys.argv[1], Path(sys.argv[2])
    print(result := tune(**PLANS[profile], **SAMPLE, profile=profile, out=folder))
    if profile in CHECKED_PROFILES:
        check = check_on_hard_corpus(result.tuned, profile, folder / "check")
        check.to_csv(folder / f"{profile}-check.csv", index=False)
