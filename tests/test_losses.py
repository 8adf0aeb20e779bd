"""The rules of UDA, MixText, the FixMatch family, UST and SetFit against values worked out on paper."""

from math import exp, log
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pytest import approx
from torch import tensor

from sstc_bench.training import Output, sharpen
from sstc_bench.training.loop import rate_factor
from sstc_methods import adamatch, fixmatch, flexmatch, freematch, mixtext, pseudolabel, setfit, softmatch, uda, ust

GUESS = tensor([[0.98, 0.02], [0.7, 0.3], [0.4, 0.6], [0.52, 0.48]])  # mean (0.65, 0.35); mean confidence 0.7
STEP = SimpleNamespace(classes=2, rows=torch.arange(4), tensor=torch.from_numpy)


def started(kind, **settings):
    """With these steps and this memory, a moving average goes half of the way to each new value."""
    method = kind(steps=20, memory=0.1, **settings)
    method.start(SimpleNamespace(unlabeled=range(4), classes="ab"))
    return method


def weighed(method, guess=GUESS):
    return [each.tolist() for each in method.weigh(STEP, guess)]


def test_the_schedule_warms_up_and_ends_near_zero():
    assert [rate_factor(step, 10, 0.2, True) for step in (0, 1, 2, 6, 9)] == [0.5, 1, 1, 0.5, 0.125]


def test_sharpening():
    assert sharpen(tensor([[0.75, 0.25]]), 0.5)[0].tolist() == approx([0.9, 0.1])


def test_uda_schedules():
    found = [uda.tsa_threshold(name, 0.2, 4) for name in ("linear", "exp", "log")]
    assert found == approx([0.4, 0.25 + 0.75 * exp(-4), 1 - 0.75 * exp(-1)])


def test_uda_divides_by_the_texts_that_it_keeps():
    assert uda.annealed_loss(GUESS.log(), tensor([0, 0, 0, 0]), 0.6).item() == approx(-(log(0.4) + log(0.52)) / 2)
    assert uda.annealed_loss(GUESS.log(), tensor([0, 0, 0, 0]), 0.1).item() == 0


def test_uda_masks_before_sharpening_and_averages_over_all_rows():
    loss = uda.consistency_loss(tensor([[0.75, 0.25], [0.65, 0.35]]), torch.zeros(2, 2), 0.5, 0.7)
    assert loss.item() == approx((0.9 * log(1.8) + 0.1 * log(0.2)) / 2)


def test_mixtext_guess_and_entropy():
    guess = mixtext.guess_labels(tensor([[0.9, 0.1]]), [tensor([[0.7, 0.3]]), tensor([[0.5, 0.5]])], 0.5, 0.5)
    assert guess[0].tolist() == approx([0.9, 0.1])
    logits = tensor([[0.0, 0, 0], [20, 0, 0]])
    assert mixtext.entropy_loss(logits, 0.7).item() == approx((log(3) - 0.7) / 2)


@pytest.mark.parametrize("kind", [fixmatch.FixMatch, pseudolabel.PseudoLabel])
def test_a_fixed_threshold(kind):
    assert weighed(started(kind, threshold=0.65)) == [[0, 0, 1, 0], [True, True, False, False]]


def test_flexmatch_starts_at_zero_and_then_lowers_the_bar_of_the_lagging_class():
    method = started(flexmatch.FlexMatch, threshold=0.9)
    assert weighed(method)[1] == [True] * 4
    weighed(method, tensor([[0.95, 0.05], [0.95, 0.05], [0.05, 0.95], [0.5, 0.5]]))
    # Counts are 2, 1 and one unused, so the bars are 0.9 and 0.9 * 0.5 / 1.5 = 0.3.
    assert weighed(method)[1] == [True, False, True, False]


def test_freematch():
    method = started(freematch.FreeMatch, fairness=1.0)
    # tau = 0.6 and P = (0.575, 0.425), so the bars are 0.6 and 0.443.
    assert weighed(method) == [[0, 0, 1, 0], [True, True, True, False]]
    assert method.averages["H"].tolist() == approx([0.625, 0.375])
    expected, found = np.array([0.575 / 0.625, 0.425 / 0.375]), np.array([2.08 / 2, 0.92 / 1])
    value = (expected / expected.sum() * np.log(found / found.sum())).sum()
    assert method.penalty(Output(None, GUESS.log()), tensor([True, True, True, False])).item() == approx(value)
    assert method.penalty(Output(None, GUESS.log()), torch.zeros(4, dtype=torch.bool)).item() == 0


def test_softmatch():
    # The guesses average to uniform, so alignment changes nothing. Confidences 0.9 and 0.55, twice each.
    guess = tensor([[0.9, 0.1], [0.1, 0.9], [0.55, 0.45], [0.45, 0.55]])
    mean, variance = (0.5 + 0.725) / 2, (1 + 4 * 0.175**2 / 3) / 2
    low = exp(-((0.55 - mean) ** 2) / (2 * variance / 4))
    assert weighed(started(softmatch.SoftMatch, sigmas=2), guess) == [[0, 1, 0, 1], approx([1, 1, low, low])]
    assert weighed(started(softmatch.SoftMatch))[0] == [0, 0, 1, 0]  # aligned, the last would be 1


def test_adamatch():
    method = started(adamatch.AdaMatch, threshold=0.9)
    method.labeled_guess = tensor([[0.8, 0.2], [0.2, 0.8]])
    # Scaled by 0.5/0.65 and 0.5/0.35, confidences are 0.963, 0.557, 0.736 and 0.632. The bar is 0.9 * 0.8.
    assert weighed(method) == [[0, 0, 1, 1], [True, False, True, False]]


def test_moving_averages_follow_the_length_of_the_run():
    for steps, expected in ((100, 0.2), (1000, 0.02)):
        (method := fixmatch.FixMatch(steps=steps, memory=0.05)).start(None)
        assert method.average("x", tensor(1.0), 0).item() == approx(expected)


def test_ust():
    passes = tensor([[[1.0, 0.0], [0.5, 0.5]], [[0.0, 1.0], [0.5, 0.5]]])
    assert ust.bald(passes).tolist() == approx([log(2), 0], abs=1e-6)
    assert ust.certainty(passes, tensor([0, 0])).tolist() == approx([log(4), log(1e6)], abs=1e-4)
    picked = ust.draw_by_class(tensor([1.0, 0.1, 0.5, 0.01]), tensor([0, 0, 0, 1]), 2, torch.ones(4))
    assert picked.tolist() == [True, False, True, True]


def test_setfit_samples_pairs_of_each_kind_from_a_set_too_large_to_pair_up():
    labels = np.arange(1_000_000) % 3
    pairs = setfit.sample_pairs(labels, 50, np.random.default_rng(0))
    assert (labels[pairs[:, 0]] == labels[pairs[:, 1]]).tolist() == [True, False] * 25
