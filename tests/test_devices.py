"""The code for CUDA, run against the stand-in of fake_cuda.py."""

import numpy as np
import pytest
import torch
from fake_cuda import CUDA, DeviceError, fake_cuda, on_card
from toys import fitted, noisy_frame, offline

from sstc_bench.models import hardware, masked_words
from sstc_bench.plugins import registry
from sstc_bench.profiles import get_profile
from sstc_bench.training import NeuralBase, NeuralMethod, held

KNOWN = {name: kind for name, kind in registry.discover().items() if kind.__module__.startswith("sstc_methods")}
NEURAL = [name for name, kind in KNOWN.items() if issubclass(kind, NeuralBase)]
CASES = [
    *((name, "quick") for name in [*NEURAL, "chorus", "bert+cnn"]),
    *((name, "laptop") for name in ("pgpl", "uda", "mixtext", "jointmatch", "flitext")),
    *((name, "paper") for name in ("pgpl", "mixtext")),
]
TEXTS = noisy_frame(2, 7).text.tolist()


@pytest.mark.parametrize(("name", "profile"), CASES)
def test_a_method_keeps_its_tensors_on_one_device(name, profile, encoder):
    kind = KNOWN[name]
    settings = dict(kind.brief) | offline(kind, profile) | ({"steps": 4} if name in NEURAL else {})
    with fake_cuda():
        method, _ = fitted(kind(**settings), get_profile(profile, encoder))
        assert method.predict_proba(TEXTS).sum(1) == pytest.approx(1, abs=1e-4)
        weights = held.tensors(vars(method)).values()
    assert all(map(on_card, weights))


@pytest.mark.parametrize(
    "fault",
    [
        lambda logits: logits + torch.ones(3),
        lambda logits: logits * logits.detach().numpy().mean(),
        lambda logits: logits * torch.arange(3.0)[logits.argmax(1)].mean(),
    ],
    ids=["mixed operands", "an array of the card's tensor", "the card's index into the CPU's tensor"],
)
def test_the_stand_in_finds_a_planted_fault(fault, quick):
    class Faulty(NeuralBase):
        def loss(self, step):
            return fault(step.forward(step.labeled).logits).mean()

    fitted(Faulty(steps=1), quick)
    with fake_cuda(), pytest.raises(DeviceError):
        fitted(Faulty(steps=1), quick)


def test_masked_words_are_learned_with_the_card_seeded_and_plain_attention(encoder, monkeypatch):
    seen, flash = [], torch.backends.cuda.flash_sdp_enabled
    with fake_cuda() as generator:
        monkeypatch.setattr(masked_words.progress, "report", lambda *_: seen.append((generator["state"], flash())))
        generator["state"] = "the caller's"
        masked_words.pretrain(encoder, TEXTS, 16, 1, 1e-4)
    assert (seen, generator["state"]) == ([(0, False)], "the caller's")


def test_pairs_are_tuned_with_plain_attention(quick, monkeypatch):
    from sstc_bench.training import pairs

    seen, repeatable = [], hardware.repeatable_gradients

    def as_on_cuda():
        with monkeypatch.context() as patch:
            patch.setattr(hardware, "device", lambda: CUDA)
            return repeatable()

    monkeypatch.setattr(hardware, "repeatable_gradients", as_on_cuda)
    monkeypatch.setattr(pairs._Trainer, "train", lambda _: seen.append(torch.backends.cuda.flash_sdp_enabled()))
    pairs.tune_on_pairs(quick.reader, [("rain", "fog", 1.0)], 1, 1e-5, 0)
    assert seen == [False]


def test_an_lstm_s_weights_are_joined_again_after_the_move(monkeypatch):
    network, seen = torch.nn.Sequential(lstm := torch.nn.LSTM(2, 2)), []
    monkeypatch.setattr(lstm, "flatten_parameters", lambda: seen.append(on_card(lstm.weight_ih_l0)))
    with fake_cuda():
        held.to_device({"network": network})
    assert seen == [True]


def test_both_kinds_of_attention_train_the_same_network(laptop, fp32):
    def probabilities():
        return fitted(KNOWN["mixtext"](steps=3, dropout=0), laptop)[0].predict_proba(TEXTS)

    with fake_cuda():
        on_the_card = probabilities()
    np.testing.assert_allclose(on_the_card, probabilities(), atol=2e-3)


def test_pseudo_labels_may_be_reported_from_either_device(quick):
    class FromBoth(NeuralMethod):
        def loss(self, step):
            guesses = step.guess(step.unlabeled).logits.argmax(1)
            step.report(guesses if step.number % 2 else torch.zeros(len(guesses), dtype=torch.long))
            return super().loss(step)

    with fake_cuda():
        _, task = fitted(FromBoth(steps=40, unlabeled_batch=3), quick)
    assert sum(len(rows) for _, _, rows, _ in task.journal.pseudo_labels) == 40 * 3
