"""Each equation against a value worked out on paper."""

from math import exp, log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor
from toys import fitted

from sstc_bench.profiles import get_profile
from sstc_methods import pgpl

LOGITS = tensor([[0.9, 0.1], [0.6, 0.4], [0.8, 0.2]]).log()


def test_equation_2_rises_from_tau_to_one():
    assert [pgpl.tsa_threshold(t, 0.6) for t in (0, 0.25, 1)] == pytest.approx([0.6, 0.7, 1.0])


def test_equation_3_leaves_out_what_is_learned_but_divides_by_the_batch():
    assert pgpl.annealed_loss(LOGITS, tensor([0, 0, 1]), 0.7).item() == pytest.approx(-(log(0.6) + log(0.2)) / 3)


def test_equation_5():
    loss = pgpl.selective_loss(LOGITS, tensor([0, 1, 0]), tensor([True, True, False]))
    assert loss.item() == pytest.approx(-(log(0.9) + log(0.4)) / 3)


def test_equations_7_and_8():
    assert pgpl.prototypes(tensor([[0.0, 0], [2, 4], [5, 1]]), tensor([0, 0, 1]), 2).tolist() == [[1, 2], [5, 1]]


def test_equation_9_uses_distances_that_are_not_squared():
    centres, texts = tensor([[3.0, 4], [0, 1]]), tensor([[0.0, 0], [3, 1]])  # distances 5 and 1; 3 and 3
    expected = (0.5 * -log(exp(-5) / (exp(-5) + exp(-1))) + 1.0 * log(2)) / 2
    assert pgpl.contrast(texts, tensor([0, 1]), centres, tensor([0.5, 1.0])).item() == pytest.approx(expected)


def test_equations_11_and_12():
    assert pgpl.quotas(counts=tensor([5, 4, 2]), history=tensor([3, 5, 9])).tolist() == [5, 2, 0]


def test_equations_6_and_13_keep_the_nearest_of_each_class():
    kept = pgpl.nearest(tensor([0.9, 0.1, 0.5, 0.05, 3.0]), tensor([0, 0, 0, 1, 2]), tensor([2, 0, 1]))
    assert kept.tolist() == [False, True, True, False, True]


def test_equation_10_and_the_history_hold_a_leading_class_back():
    method = pgpl.PGPL(history=1)
    method.start(None)
    method.centres, features = tensor([[0.0], [10.0]]), tensor([[3.0], [1.0], [2.0], [9.0]])
    steps = [method.select(features, tensor([0, 0, 0, 1]), 2).tolist() for _ in range(3)]
    assert steps == [[True] * 4, [False, True, False, True], [True] * 4]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=20), st.lists(st.integers(0, 8), min_size=3, max_size=3))
def test_selection_fills_each_quota_and_no_more(guesses, quota):
    distance = torch.randperm(len(guesses), generator=torch.Generator().manual_seed(0)).float()
    kept = tensor(guesses)[pgpl.nearest(distance, tensor(guesses), tensor(quota))].tolist()
    assert [kept.count(c) for c in range(3)] == [min(guesses.count(c), quota[c]) for c in range(3)]


def test_pac_sees_no_feature_dropout_and_the_weights_are_the_paper_s(quick, monkeypatch):
    lengths, contrast = [], pgpl.contrast
    monkeypatch.setattr(pgpl, "contrast", lambda x, *rest: lengths.append(x.detach().norm(dim=1)) or contrast(x, *rest))
    fitted(pgpl.PGPL(steps=4, learning_rate=0), quick)
    assert torch.cat(lengths).numpy() == pytest.approx(6, abs=1e-3)  # the sphere's radius
    method = pgpl.PGPL().adopt(get_profile("paper"))
    assert (method.beta1, method.beta2, method.lam) == (1, 0.5, 0.2)
