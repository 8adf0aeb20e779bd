"""Each equation against a value worked out on paper."""

from math import exp, log

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor
from toys import fitted, predictions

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
    assert pgpl.contrast(texts, tensor([0, 1]), centres, 1, tensor([0.5, 1.0])).item() == pytest.approx(expected)
    assert pgpl.contrast(texts[:1], tensor([0]), centres, 2).item() == pytest.approx(log(1 + exp(8)))


def test_equations_11_and_12():
    assert pgpl.quotas(counts=tensor([5, 4, 2]), history=tensor([3, 5, 9])).tolist() == [5, 2, 0]


def test_equations_6_and_13_keep_the_nearest_of_each_class():
    kept = pgpl.nearest(tensor([0.9, 0.1, 0.5, 0.05, 3.0]), tensor([0, 0, 0, 1, 2]), tensor([2, 0, 1]))
    assert kept.tolist() == [False, True, True, False, True]


@pytest.mark.parametrize(("counts", "third"), [("selected", [True] * 4), ("guessed", [False, True, False, True])])
def test_equation_10_and_the_history_hold_a_leading_class_back(counts, third):
    method = pgpl.PGPL(history=1, counts=counts)
    method.start(None)
    method.centres, features = tensor([[0.0], [10.0]]), tensor([[3.0], [1.0], [2.0], [9.0]])
    steps = [method.select(features, tensor([0, 0, 0, 1]), 2).tolist() for _ in range(3)]
    assert steps == [[True] * 4, [False, True, False, True], third]


@given(st.lists(st.integers(0, 2), min_size=1, max_size=20), st.lists(st.integers(0, 8), min_size=3, max_size=3))
def test_selection_fills_each_quota_and_no_more(guesses, quota):
    distance = torch.randperm(len(guesses), generator=torch.Generator().manual_seed(0)).float()
    kept = tensor(guesses)[pgpl.nearest(distance, tensor(guesses), tensor(quota))].tolist()
    assert [kept.count(c) for c in range(3)] == [min(guesses.count(c), quota[c]) for c in range(3)]


@pytest.mark.parametrize("refresh", [0, 5])
def test_prototypes_have_a_gradient_if_they_are_made_at_every_step(laptop, refresh):
    assert fitted(pgpl.PGPL(steps=2, refresh=refresh), laptop)[0].centres.requires_grad == (refresh == 0)


@pytest.mark.parametrize("profile", ["quick", "laptop"])
def test_each_part_moves_the_predictions_under_the_defaults(profile, encoder):
    """The toy task's probabilities are all near 0 or 1, so a part must change one by a twentieth of itself."""
    reading, changes = get_profile(profile, encoder), ({}, {"tsa": False}, {"pac": False}, {"pgp": False})
    whole, *ablated = (np.log(predictions(pgpl.PGPL(**off), reading)) for off in changes)
    assert min(abs(each - whole).max() for each in ablated) > 0.05


def test_the_weights_in_paper_are_the_paper_s():
    method = pgpl.PGPL().adopt(get_profile("paper"))
    assert (method.beta1, method.beta2, method.lam) == (1, 0.5, 0.2)
