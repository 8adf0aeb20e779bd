"""Tune the built-in methods as their defaults were tuned: python -m tools.tuning PROFILE OUT."""

import sys
from typing import Any

from sstc_bench import tune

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

if __name__ == "__main__":
    profile, out = sys.argv[1:]
    print(tune(**PLANS[profile], profile=profile, out=out, labels=10, train_total=3000))
