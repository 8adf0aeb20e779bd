"""What freezing layers saves and costs: `supervised` on AG News, 10 labels per class, 1,000 test texts, six seeds."""

from dataclasses import replace

import numpy as np

from sstc_bench import load_dataset
from sstc_bench.data.split import Budget
from sstc_bench.profiles import PROFILES
from sstc_bench.runs.experiment import Experiment, Planner
from sstc_bench.runs.job import make_job, work
from sstc_bench.runs.options import WHOLE
from sstc_bench.runs.score import score
from sstc_bench.stats.paired import paired_test
from sstc_methods.supervised import Supervised

TRAINED = {
    "all six layers": replace(PROFILES["laptop"], trained_layers=6),
    "laptop": PROFILES["laptop"],
    "quick": PROFILES["quick"],
}


def measure():
    corpus, whole = load_dataset("ag_news").sampled(test=1000), None
    for name, profile in TRAINED.items():
        runs = Planner().runs(Experiment(corpus, name, Supervised().adopt(profile), profile, Budget(), WHOLE), range(6))
        records = [score(run, work(make_job(run, 1)))[0] for run in runs]
        accuracy = [100 * record.metrics.accuracy for record in records]
        line = f"{name}: {np.median([r.seconds for r in records]):.1f} s, accuracy {np.mean(accuracy):.1f}"
        if whole:
            gap = paired_test(accuracy, whole)
            line += f", {gap.diff:+.1f} [{gap.ci_low:+.1f}, {gap.ci_high:+.1f}] from all layers"
        whole = whole or accuracy
        yield line
