"""`sstc-bench table` on 4,032 packed runs: 32 methods on 21 data sets with 1,000 test texts. The runs are synthetic."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import seconds
from sstc_bench.runs.parquet import PackedRun, write_packed
from sstc_bench.runs.record import Predictions, Record
from sstc_bench.targets import ONE_CLASS

METHODS, DATASETS, SEEDS, TEXTS = 32, 21, 6, 1000


def dataset_runs(number):
    random, classes = np.random.default_rng(number), [f"class {c}" for c in range(2 + 3 * number)]
    truth = random.integers(len(classes), size=TEXTS)
    for method in ["supervised", *(f"method{m}" for m in range(1, METHODS))]:
        for seed in range(SEEDS):
            predicted = np.where(random.random(TEXTS) < 0.7, truth, random.permutation(truth))
            record = Record(
                format_version=1,
                method=method,
                dataset=f"data{number}",
                labels="10",
                seed=seed,
                profile="quick",
                data={"classes": classes},
                split={"labeled": 10 * len(classes), "unlabeled": 3000, "dev": 0, "test": TEXTS, "digest": str(seed)},
                curves={"loss": [(step, random.random()) for step in range(60)]},
                **ONE_CLASS.scored(truth, predicted, classes),
            )
            text = record.model_dump_json(exclude={"id"}).encode()
            yield PackedRun(f"{number}-{method}-{seed}", text, Predictions(np.arange(TEXTS), truth, predicted))


def measure():
    with tempfile.TemporaryDirectory() as folder:
        for number in range(DATASETS):
            write_packed(Path(folder, "packed"), f"data{number}", list(dataset_runs(number)))
        words = [sys.executable, "-m", "sstc_bench", "table", folder]
        taken = seconds(lambda: subprocess.run(words, check=True, capture_output=True))
        yield f"{METHODS * DATASETS * SEEDS:,} runs: {taken:.1f} s"
