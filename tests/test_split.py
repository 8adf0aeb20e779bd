import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sstc_bench import InputError
from sstc_bench.data.budget import Budget
from sstc_bench.data.corpus import Corpus, Part
from sstc_bench.data.split import make_split

sizes = st.lists(st.integers(12, 40), min_size=2, max_size=5)
seeds = st.integers(0, 1000)


def corpus(counts, blank=0, test=True, **options):
    labels = np.array([c for c, count in enumerate(counts) for _ in range(count)] + [-1] * blank)
    part = Part([f"text {i}" for i in range(len(labels))], labels)
    return Corpus("toy", [f"c{c}" for c in range(len(counts))], part, part if test else None, **options)


def per_class(data, rows):
    return np.bincount(data.train.labels[rows], minlength=len(data.classes)).tolist()


@given(sizes, seeds, st.integers(0, 3))
def test_sets_are_disjoint_and_lose_no_row(counts, seed, dev):
    data = corpus(counts, blank=5, test=False)
    split = make_split(data, Budget("3", dev=dev), seed)
    assert sorted(np.concatenate([split.labeled, split.unlabeled, split.dev, split.test])) == [*range(sum(counts) + 5)]
    assert per_class(data, split.labeled) == [3] * len(counts)
    assert per_class(data, split.dev) == [dev] * len(counts)


@given(sizes, seeds)
def test_few_labels_are_among_more_and_the_unlabelled_set_stays(counts, seed):
    few, more = (make_split(corpus(counts), Budget(labels, "4"), seed) for labels in ("2", "6"))
    assert set(few.labeled) < set(more.labeled)
    assert set(few.unlabeled) == set(more.unlabeled)


def test_a_seed_fixes_the_split():
    first, again, other = (make_split(corpus([20, 20]), Budget("3"), seed) for seed in (0, 0, 1))
    assert first.digest == again.digest != other.digest


def test_a_percentage_keeps_one_text_of_a_small_class():
    data = corpus([2, 25, 100])
    assert per_class(data, make_split(data, Budget("10%"), 0).labeled) == [1, 3, 10]


def test_a_default_is_up_to_but_a_request_is_exact():
    data = corpus([12, 40], default_unlabeled=20)
    assert per_class(data, make_split(data, Budget("2"), 0).unlabeled) == [10, 20]
    with pytest.raises(InputError, match=r"'c0' of toy has 12 .*--unlabeled 20"):
        make_split(data, Budget("2", "20"), 0)


@pytest.mark.parametrize(
    ("imbalance", "labeled", "unlabeled"),
    [("labeled", [5, 5, 10, 10], [20] * 4), ("unlabeled", [10] * 4, [10, 10, 20, 20])],
)
def test_imbalance_halves_half_of_the_classes(imbalance, labeled, unlabeled):
    data = corpus([40] * 4)
    split = make_split(data, Budget("10", "20", imbalance=imbalance), 0)
    assert (sorted(per_class(data, split.labeled)), sorted(per_class(data, split.unlabeled))) == (labeled, unlabeled)


def test_holdout_scores_training_rows_that_nothing_trains_on():
    data = corpus([40, 40])
    split = make_split(data, Budget("5", holdout=True), 0)
    assert len(split.test) == 20
    assert not set(split.test) & {*split.labeled, *split.unlabeled}


def test_the_order_of_unlabelled_texts_gives_no_label_away():
    data = corpus([200, 200])
    labels = data.train.labels[make_split(data, Budget("1"), 0).unlabeled]
    assert 150 < np.count_nonzero(np.diff(labels)) < 250


@pytest.mark.parametrize("labels", ["-1", "ten", "0%", "101%", "1.5"])
def test_a_bad_budget_is_refused(labels):
    with pytest.raises(InputError, match="--labels"):
        Budget(labels)
