import numpy as np
import pytest

from tools import agreement
from tools.agreement import rank_correlation, rank_correlation_interval

FALLING = np.array([[0.9, 0.8, 0.7, 0.6], [0.4, 0.3, 0.2, 0.1]])


@pytest.fixture(autouse=True)
def _fewer_resamples(monkeypatch):
    monkeypatch.setattr(agreement, "RESAMPLES", 100)


def test_one_swap_among_four_methods():
    assert rank_correlation(FALLING, FALLING[:, [1, 0, 2, 3]]) == pytest.approx(1 - 6 * 2 / (4 * 15))


def test_a_data_set_with_large_gaps_counts_no_more_than_another():
    first = np.array([[0.51, 0.5], [0.51, 0.5], [0.1, 0.9]])
    assert rank_correlation(first, np.array([[0.6, 0.5]] * 3)) == pytest.approx(1)


def test_the_interval_spans_what_the_data_sets_say_alone():
    """A quarter of the draws hold only the data set that agrees, and a quarter only the one that is reversed."""
    assert rank_correlation_interval(FALLING, np.array([FALLING[0], FALLING[1, ::-1]])) == pytest.approx((-1, 1))


def test_both_rankings_get_the_same_draw_of_data_sets():
    scores = np.random.default_rng(0).random((7, 6))
    assert rank_correlation_interval(scores, scores / 2) == pytest.approx((1, 1))
