"""Choose the `quick` defaults: six candidates for each method, scored on held-out training rows.

python -m benchmarks.tune [METHOD ...]

The network's settings are tuned once, for `supervised`, and every neural method inherits them. A method's first
candidate is where its tuning started; the others each change part of it.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

from sstc_bench import load_dataset, registry, run

DATASETS = {"ag_news": None, "dbpedia": 750, "ohsumed": None}  # training texts per class
SEEDS = [100, 101]
SCORES = Path("results/tuning/scores.csv")
CONSISTENCY = [{"noise": 0.3, "weight": 1.0}, {"noise": 0.6}, {"noise": 0.8}, {"noise": 0.6, "weight": 4.0}]


def thresholded():
    start = CONSISTENCY[0] | {"threshold": 0.95}
    return [start, *CONSISTENCY[1:], {"noise": 0.6, "threshold": 0.7}, {"noise": 0.8, "threshold": 0.7}]


CANDIDATES = {
    "supervised": [
        {"learning_rate": 3e-4, "head_rate": 3e-3, "labeled_noise": 0.3},
        {"labeled_noise": 0.6},
        {"labeled_noise": 0.8},
        {"head_rate": 1e-3},
        {"head_rate": 1e-3, "labeled_noise": 0.6},
        {"head_rate": 1e-3, "labeled_noise": 0.6, "learning_rate": 1e-4},
    ],
    "pgpl": [
        {"noise": 0.3, "beta1": 1.0, "lam": 0.2},
        {"noise": 0.6},
        {"noise": 0.8},
        {"noise": 0.6, "beta1": 4.0},
        {"noise": 0.6, "lam": 1.0},
        {"noise": 0.8, "lam": 1.0},
    ],
    "uda": [
        CONSISTENCY[0] | {"temperature": 0.85, "tsa": "linear"},
        {"noise": 0.6, "temperature": 0.4},
        {"noise": 0.6, "temperature": 0.4, "tsa": "none"},
        {"noise": 0.8, "temperature": 0.4, "tsa": "none"},
        {"noise": 0.6, "temperature": 0.4, "tsa": "none", "weight": 4.0},
        {"noise": 0.6, "tsa": "log"},
    ],
    "mixtext": [
        CONSISTENCY[0] | {"alpha": 16.0, "temperature": 0.5},
        *CONSISTENCY[1:],
        {"temperature": 0.25},
        {"noise": 0.6, "alpha": 1.0},
    ],
    "pseudolabel": [
        {"threshold": 0.95, "weight": 1.0},
        {"weight": 0.3},
        {"weight": 4.0},
        {"threshold": 0.8},
        {"threshold": 0.6},
        {"threshold": 0.8, "weight": 0.3},
    ],
    "fixmatch": thresholded(),
    "flexmatch": thresholded(),
    "adamatch": thresholded(),
    "freematch": [
        CONSISTENCY[0] | {"fairness": 0.001, "memory": 0.05},
        *CONSISTENCY[1:],
        {"noise": 0.6, "fairness": 0.05},
        {"noise": 0.6, "memory": 0.3},
    ],
    "softmatch": [
        CONSISTENCY[0] | {"sigmas": 2.0, "memory": 0.05},
        *CONSISTENCY[1:],
        {"noise": 0.6, "sigmas": 1.0},
        {"noise": 0.6, "memory": 0.3},
    ],
    "ust": [
        CONSISTENCY[0] | {"share": 0.5, "rounds": 10},
        *CONSISTENCY[1:],
        {"noise": 0.6, "share": 0.9},
        {"noise": 0.6, "rounds": 30},
    ],
    "selftrain": [
        {"threshold": 0.75, "c": 10.0, "rounds": 10},
        {"threshold": 0.5},
        {"threshold": 0.9},
        {"c": 3.0, "threshold": 0.5},
        {"c": 100.0},
        {"rounds": 3},
    ],
    "labelspread": [
        {"neighbors": 20, "alpha": 0.8},
        {"alpha": 0.3},
        {"alpha": 0.95},
        {"neighbors": 8},
        {"neighbors": 50},
        {"neighbors": 8, "alpha": 0.3},
    ],
}


def main(names):
    corpora, known = [load_dataset(name).sampled(most) for name, most in DATASETS.items()], registry.discover()
    for name in names or CANDIDATES:
        candidates = [CANDIDATES[name][0] | change for change in CANDIDATES[name]]
        with tempfile.TemporaryDirectory() as out:
            options = {"profile": "quick", "holdout": True, "seeds": SEEDS, "baseline": None, "out": out}
            runs = run([known[name](**settings) for settings in candidates], corpora, **options)
        runs["settings"] = [json.dumps({key: each[key] for key in candidates[0]}) for each in runs["settings"]]
        means = runs.pivot_table("accuracy", ["method", "settings"], "dataset", sort=False)
        means = (100 * means.assign(mean=means.mean(axis=1))).round(2).reset_index()
        print(means.to_string(), flush=True)
        others = [pd.read_csv(SCORES).query("method != @name", local_dict={"name": name})] if SCORES.exists() else []
        SCORES.parent.mkdir(parents=True, exist_ok=True)
        pd.concat([*others, means]).to_csv(SCORES, index=False)


if __name__ == "__main__":
    main(sys.argv[1:])
