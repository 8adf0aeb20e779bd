"""The inference engine, precisions and devices."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import torch
from toys import SIZES, noisy_frame, save_encoder

from sstc_bench import InputError, label, load_model, run
from sstc_bench.models import hardware
from sstc_bench.models.encoder import FrozenEncoder
from sstc_bench.models.precision import forcing
from sstc_bench.plugins.calling import controlled
from sstc_bench.profiles import get_profile
from sstc_bench.runs.folder import load_records
from sstc_bench.training.profile_networks import build_network

TEXTS = noisy_frame(12).text.tolist()


def encoded(profile, precision, texts=TEXTS):
    with forcing(precision):
        return np.concatenate(FrozenEncoder(profile.reader).encode(texts))


@pytest.mark.parametrize("family", ["bert", "roberta", "mpnet"])
@pytest.mark.parametrize("template", [None, "{text} was {mask}"])
def test_int8_is_close_to_fp32_and_a_text_s_batch_has_no_say(family, template, tmp_path):
    name = save_encoder(tmp_path / family, family, **SIZES, pad_token_id=int(family == "mpnet"))
    profile = get_profile("quick", name, template=template)
    exact, rounded = encoded(profile, "fp32"), encoded(profile, "int8")
    assert 1e-4 < np.abs(rounded - exact).max() < 0.05 * np.abs(exact).max()
    with forcing("int8"):
        encoder = FrozenEncoder(profile.reader)
        assert np.array_equal(np.concatenate([encoder.encode([text])[0] for text in TEXTS]), rounded)


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_passes_without_gradients_follow_the_weights_as_they_train(laptop, precision):
    with forcing(precision):
        network = build_network(replace(laptop, layer_share=1), 3).eval()
        batch, before = network.batch(network.read(TEXTS), 0, None), network.predict(TEXTS).features
        network(batch).features[:, 0].sum().backward()
        torch.optim.AdamW([each for each in network.parameters() if each.requires_grad], 0.05, fused=True).step()
        expected = network(batch).features.detach()
        assert (network.predict(TEXTS).features - expected).abs().max() < 0.1 < (before - expected).abs().max()


def test_a_guess_is_made_in_int8_if_it_is_large_and_still_has_dropout(laptop):
    with forcing("int8"), torch.no_grad():
        network = build_network(replace(laptop, layer_share=1), 3, dropout=0.3).train()
        for texts, uses_engine in ((TEXTS[:4], False), (TEXTS * 4, True)):
            batch = network.batch(network.read(texts), 0, None)
            assert not torch.equal(network(batch).features, network(batch).features)
            assert bool(network.layers.stack.engine._sessions) == uses_engine


def test_bf16_can_be_forced_on_any_processor_and_without_the_private_operators(quick, monkeypatch):
    exact = encoded(quick, "fp32")
    assert 0 < np.abs(encoded(quick, "bf16") - exact).max() < 0.1
    monkeypatch.setattr(torch.ops, "mkldnn", None)
    assert not hardware.has_bf16_kernels.__wrapped__()


def test_the_record_says_what_was_used(data, encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("SSTC_BENCH_PRECISION", "int8")
    for name in (encoder, save_encoder(tmp_path / "electra", "electra")):
        run("bert+svm,tfidf+svm", data, encoder=name, seeds=1, baseline=None, out="out")
    found = {(r.method, r.encoder.name == encoder): r.environment for r in load_records("out")[0]}
    assert [found[key]["precision"] for key in sorted(found)] == ["fp32", "int8", None, None]
    assert [bool(found[key]["encoder_revision"]) for key in sorted(found)] == [True, True, False, False]


@pytest.mark.parametrize(
    ("trained", "applied", "used"),
    [("fp32", "int8", "fp32"), ("int8", "int8", "int8"), ("int8", "fp32", "fp32"), ("bf16", "int8", "fp32")],
)
def test_a_saved_model_is_never_applied_more_coarsely_than_it_was_trained(encoder, monkeypatch, trained, applied, used):
    monkeypatch.setenv("SSTC_BENCH_PRECISION", trained)
    label(noisy_frame(5), method="bert+svm", encoder=encoder, folds=0, save_model="model.sstc")
    assert json.loads(zipfile.ZipFile("model.sstc").read("model.json"))["precision"] == trained
    monkeypatch.setenv("SSTC_BENCH_PRECISION", applied)
    with load_model("model.sstc").as_trained():
        assert hardware.precision() == used


def test_the_choice_of_device(monkeypatch):
    monkeypatch.delenv("SSTC_BENCH_DEVICE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (hardware.device().type, hardware.precision()) == ("mps", "fp32")
    with forcing("int8"), pytest.raises(InputError, match="CPU only"):
        hardware.precision()
    monkeypatch.setenv("SSTC_BENCH_DEVICE", "cuda")
    with pytest.raises(InputError, match="no such device"):
        hardware.device()


def test_a_run_on_cuda_asks_for_deterministic_kernels_and_no_cudnn_attention(monkeypatch):
    monkeypatch.setattr(hardware, "device", lambda: torch.device("cuda"))
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with controlled(0, 1):
        assert (torch.are_deterministic_algorithms_enabled(), torch.backends.cuda.cudnn_sdp_enabled()) == (True, False)
        assert not torch.utils.deterministic.fill_uninitialized_memory
    assert (torch.are_deterministic_algorithms_enabled(), torch.backends.cuda.cudnn_sdp_enabled()) == (False, True)
    assert torch.utils.deterministic.fill_uninitialized_memory
