"""The network of two parts: `quick`'s inputs beside layers that train."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toys import fitted, noisy_frame, record, save_encoder

from sstc_bench import load_model, run
from sstc_bench.labeling.saved.model import Model
from sstc_bench.models.merging import merge_tokens
from sstc_bench.plugins.contract import toy_task
from sstc_bench.profiles import E5, MINILM, MPNET, get_profile
from sstc_bench.reports import notes
from sstc_bench.reports.prose import command
from sstc_bench.runs.folder import load_records
from sstc_bench.runs.run import encoder_info
from sstc_methods.mixtext import MixText
from sstc_methods.supervised import Supervised

TEXTS = noisy_frame(3, 7).text.tolist()
pytestmark = pytest.mark.usefixtures("fp32")


def network_of(profile):
    return Supervised().adopt(profile).new_network(toy_task(profile)).eval()


@pytest.mark.parametrize(
    ("flags", "frozen", "trained", "tokens"),
    [
        ({}, [MINILM, E5], E5, 64),
        ({"encoder": "x"}, ["x"], "x", 64),
        ({"views": "x,mask:y"}, ["x", "y"], "x", 64),
        ({"views": f"{MPNET},{E5}", "max_tokens": 200}, [MPNET, E5], E5, 200),
    ],
)
def test_what_the_flags_make_it_read_and_train(flags, frozen, trained, tokens):
    laptop = get_profile("laptop", **flags)
    assert laptop.readers == get_profile("quick", **flags).readers
    assert (laptop.encoders, laptop.trained_reader.encoder, laptop.trained_tokens) == (frozen, trained, tokens)
    assert laptop.trained_reader.max_tokens == flags.get("max_tokens", 512)
    said = command([record("pgpl", 0, 0.5, profile="laptop", encoder=encoder_info(laptop))], "out")
    asked = {"encoder": "--encoder", "views": "--views", "max_tokens": "--max-tokens"}
    assert [flag in said for flag in asked.values()] == [key in flags for key in asked]


def test_with_the_layers_part_at_zero_it_is_quick(quick, laptop):
    """The heads' hidden units start at other random weights, so after training the two are only close."""
    budget = {"steps": 10, "labeled_batch": 9, "labeled_noise": 0.0, "head_rate": 1e-3}
    silent = replace(laptop, layer_share=0.0)
    start = network_of(quick).predict(TEXTS).logits
    assert torch.allclose(network_of(silent).predict(TEXTS).logits, start, atol=1e-3)
    assert not torch.allclose(network_of(laptop).predict(TEXTS).logits, start, atol=0.05)

    frozen = fitted(Supervised(**budget, learning_rate=1e-2), quick)[0].network.predict(TEXTS).logits
    joined = fitted(Supervised(**budget, adapter_rate=1e-2), silent)[0].network.predict(TEXTS).logits
    assert (joined - frozen).abs().max() < 0.1 * (frozen - start).abs().max()


def test_both_parts_read_the_end_of_a_text_that_is_longer_than_the_layers_take(laptop):
    network, opening = network_of(laptop), "today " * laptop.trained_tokens
    texts = [opening + "rain fog " * 9, opening + "goal team " * 9]
    assert [len(each.tokens) for each in network.read(texts)] == [laptop.trained_tokens] * 2
    shared, trained = network.predict(texts).features.split([network.adapter.width, network.layer_width], 1)
    assert (trained[0] - trained[1]).norm() > 0.1
    assert (shared[0] - shared[1]).norm() > 1
    assert torch.cat([shared.norm(dim=1), trained.norm(dim=1)]).numpy() == pytest.approx(18**0.5, abs=1e-3)


def test_a_run_of_tokens_becomes_its_mean_at_their_mean_norm():
    states = np.array([[9, 9], [3, 0], [0, 4], [1, 0], [2, 0], [6, 0], [7, 7]], np.float32)
    # (3, 0) and (0, 4) point along (0.6, 0.8) together, and their norms average 3.5.
    np.testing.assert_allclose(merge_tokens(states, 4, 1, 1), [[9, 9], [2.1, 2.8], [3, 0], [7, 7]], rtol=1e-6)


@given(st.integers(0, 200), st.integers(8, 64), st.integers(0, 40), st.integers(0, 40))
def test_merging_keeps_the_frame_and_short_texts_and_leaves_out_no_token(length, most, first, last):
    states = np.eye(first + length + last, dtype=np.float16)
    merged = merge_tokens(states, most, first, last)
    assert merged.dtype == states.dtype
    assert len(merged) == min(len(states), max(most, first + last + most // 2))
    assert (merged > 0).sum(0).tolist() == [1] * len(states)
    assert np.array_equal(merged[:first], states[:first])
    assert np.array_equal(merged[len(merged) - last :], states[len(states) - last :])


@pytest.mark.parametrize(("still", "moving"), [("learning_rate", "adapter"), ("adapter_rate", "layers")])
def test_each_part_has_its_own_rate(laptop, still, moving):
    (method := Supervised(steps=3, **{still: 0})).fit(task := toy_task(laptop))
    torch.manual_seed(task.seed)
    before, after = dict(network_of(laptop).named_parameters()), method.network.named_parameters()
    assert {name.partition(".")[0] for name, weight in after if not weight.equal(before[name])} == {moving, "head"}


def test_noise_drops_features_and_a_quarter_as_many_tokens(laptop):
    network = network_of(laptop)
    batch = network.batch(network.read(["rain " * 40] * 20), 0.6, np.random.default_rng(0))
    assert set(batch.lengths) == {40 - 6 + 2}  # with the two special tokens
    assert (batch.vectors == 0).float().mean().item() == pytest.approx(0.6, abs=0.02)


def test_a_mix_joins_both_parts_of_the_same_partners(laptop):
    network = network_of(laptop)
    batch, partners = network.batch(network.read(TEXTS), 0, None), np.roll(np.arange(len(TEXTS)), 1)
    plain, mixed = network(batch).features, network.mixed(batch, partners, 0.75, network.depth).features
    shared = slice(network.adapter.width)
    assert torch.allclose(mixed[:, shared], 0.75 * plain[:, shared] + 0.25 * plain[partners, shared], atol=1e-5)
    assert not torch.allclose(mixed[:, shared.stop :], plain[:, shared.stop :], atol=0.05)


def test_only_the_top_six_layers_train(tmp_path):
    sizes = {"hidden_size": 8, "num_hidden_layers": 8, "num_attention_heads": 2, "intermediate_size": 8}
    layers = network_of(get_profile("laptop", save_encoder(tmp_path / "deep", **sizes))).layers
    names = [name for name, weight in layers.named_parameters() if weight.requires_grad]
    assert {name[:14] for name in names} == {f"stack.layers.{number}" for number in range(2, 8)}


def test_views_stand_beside_the_layers_and_are_saved_with_them(views, data):
    method, task = fitted(MixText(steps=3), get_profile("laptop", views=views))
    Model(method, task.classes).save("model.sstc")
    np.testing.assert_allclose(load_model("model.sstc").predict_proba(TEXTS), method.predict_proba(TEXTS), atol=1e-5)

    run("supervised", data, views=views, seeds=1, settings={"all.steps": 1}, out="out")
    (stored,) = load_records("out")[0]
    assert [(each.trained_layers, each.trained_tokens) for each in stored.encoder.readers] == [(6, 64), (0, None)]
    assert "top 6 layers trained on those tokens merged into 64" in notes.reading(stored)


REAL = """
import sys
import numpy as np
from sstc_bench import InputError, Task
from sstc_bench.features import check_encoder
from sstc_bench.method import Labeled, Unlabeled
from sstc_bench.profiles import get_profile
from sstc_methods.pgpl import PGPL

try:
    check_encoder(profile := get_profile("laptop"))
except InputError:
    sys.exit(77)
texts = ["the striker scored twice", "a late goal won the cup", "shares fell on weak profits", "the bank raised rates"]
pool = ["fans cheered the champion", "our team lost the final", "investors sold their bonds", "quarterly revenue grew"]
method = PGPL(steps=3, labeled_batch=4, unlabeled_batch=4)
method.fit(Task(["sport", "money"], Labeled(texts, np.array([0, 0, 1, 1])), Unlabeled(pool), profile=profile))
print(*method.predict_proba(["tennis", "goalkeeper", "marathon runner", "inflation", "dividend", "mortgage"]).argmax(1))
"""


def test_the_real_encoders_tell_words_that_training_never_showed(real_hub):
    done = subprocess.run([sys.executable, "-c", REAL], env=real_hub, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("The default encoders are not on this machine, and cannot be downloaded.")
    assert done.stdout.split() == list("000111"), done.stderr
