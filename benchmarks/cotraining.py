"""Forty iterations of tfidf+svm with bert+svm on 20 Newsgroups, the neural features given."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.svm import LinearSVC

from benchmarks.timing import ratio, seconds
from sstc_bench import plan
from sstc_bench.features import embed
from sstc_bench.runs.job import make_job
from sstc_bench.studies.study import load_study
from sstc_methods.cotrain import Candidates, most_confident, picks

TFIDF = {"sublinear_tf": True, "stop_words": "english", "min_df": 2}
POSTER = load_study("cotraining").settings
ITERATIONS, POOL = POSTER["cotrain.iterations"], POSTER["cotrain.pool"]


def plain(task, pool):
    def svm(**options):
        return CalibratedClassifierCV(LinearSVC(dual=True, tol=0.01, **options), cv=3, ensemble=False)

    given = FunctionTransformer(lambda texts: embed(texts, task.profile))
    pipelines = make_pipeline(TfidfVectorizer(**TFIDF), svm()), make_pipeline(given, Normalizer(), svm(C=0.3))
    texts, labels = list(task.labeled.texts), list(task.labeled.labels)
    for iteration in range(ITERATIONS + 1):
        for pipeline in pipelines:
            pipeline.fit(texts, labels)
        for pipeline in pipelines if iteration < ITERATIONS else ():
            members = np.array([task.unlabeled.texts[row] for row in pool.queue[pool.members]], object)
            found = pipeline.predict_proba(members)
            best = most_confident(found, picks(iteration))
            pool.take(best)
            texts, labels = [*texts, *members[best]], [*labels, *found[best].argmax(1)]


def measure():
    job = make_job(plan("cotrain", "20newsgroups", seeds=1, baseline=None, profile="quick", settings=POSTER)[0], 1)
    task, taken = job.task, 2 * sum(map(picks, range(ITERATIONS)))
    pool = Candidates(len(task.unlabeled), POOL, taken, task.seed)
    job.method.fit(task)  # fills the cache
    ours = seconds(lambda: job.method.fit(task))
    vocabulary = seconds(lambda: TfidfVectorizer(**TFIDF).fit(task.labeled.texts + task.unlabeled.texts))
    yield ratio("refitting both pipelines", seconds(lambda: plain(task, pool)), ours + vocabulary)
    yield f"{vocabulary:.1f} s of ours is the vocabulary, which later seeds find in the cache"
