"""The unpadded encoder against transformers' own, the template, and the feature store."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import SIZES, WORDS, save_encoder

from sstc_bench import InputError
from sstc_bench.features import check_encoder, embed
from sstc_bench.models import bert
from sstc_bench.models.encoder import load_stack
from sstc_bench.models.states import States
from sstc_bench.models.tokens import Tokenizer
from sstc_bench.plugins.contract import toy_task
from sstc_bench.profiles import get_profile
from sstc_bench.storage import cache
from sstc_bench.storage.text_cache import TextCache
from sstc_bench.training.profile_networks import build_network

TEXTS = ["rain", "goal match coach league tennis score", "", "oven soup", "fog wind"]
FAMILIES = {
    **dict.fromkeys(("bert", "roberta", "mpnet", "electra"), SIZES),
    "distilbert": {"dim": 32, "n_layers": 3, "n_heads": 2, "hidden_dim": 64},
}
LAYERS = {"paper": None, "laptop": 2}
pytestmark = pytest.mark.usefixtures("fp32")


def network_of(profile, is_fitted=False):
    torch.manual_seed(0)
    network = build_network(profile, 3).eval()
    if is_fitted:
        network.fit_to(toy_task(profile))
    return network, network.batch(network.read(TEXTS), 0, None)


@pytest.mark.parametrize("family", FAMILIES)
def test_vectors_match_transformers_in_every_profile(family, tmp_path):
    import transformers

    name = save_encoder(tmp_path / family, family, **FAMILIES[family] | {"pad_token_id": int(family == "mpnet")})
    tokenizer, model = (kind.from_pretrained(name) for kind in (transformers.AutoTokenizer, transformers.AutoModel))
    with torch.no_grad():
        expected = np.stack([model(torch.tensor([tokenizer(t)["input_ids"]]))[0][0].mean(0) for t in TEXTS])
    assert embed(TEXTS, get_profile("quick", name)) == pytest.approx(expected, abs=1e-5)
    for template, place in (("{text} was {mask}", -2), ("{mask} was {text}", 1)):
        inputs = [tokenizer(template.format(text=text, mask="[MASK]"), return_tensors="pt") for text in TEXTS]
        at_mask = np.stack([model(each["input_ids"])[0][0, place].detach() for each in inputs])
        assert embed(TEXTS, get_profile("quick", name, template=template)) == pytest.approx(at_mask, abs=1e-5)
    on_sphere = 6 * expected / np.linalg.norm(expected, axis=1, keepdims=True)
    for profile, vectors, tolerance in (("paper", expected, 1e-5), ("laptop", on_sphere, 5e-3)):  # a float16 cache
        network, batch = network_of(replace(get_profile(profile, name), layer_share=1, trained_layers=LAYERS[profile]))
        assert network(batch).features.detach().numpy() == pytest.approx(vectors, abs=tolerance)


@pytest.mark.parametrize("family", ["bert", "mpnet"])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("only", [(), (0, -1)])
def test_the_gpu_s_padded_layers_equal_the_cpu_s(family, training, only, tmp_path):
    stack = load_stack(save_encoder(tmp_path / family, family, **FAMILIES[family])).train(training)
    torch.manual_seed(0)
    states = States(torch.randn(9, 32, requires_grad=True), np.array([2, 2, 5]), torch.rand(9))
    padded, unpadded = (run(states, 1, 3, only) for run in (stack._run_padded, stack._run_unpadded))
    torch.testing.assert_close(padded, unpadded)
    direction = torch.randn_like(padded)
    torch.testing.assert_close(*(torch.autograd.grad(each, states.values, direction) for each in (padded, unpadded)))


@pytest.mark.parametrize("training", [False, True])
def test_the_gpu_s_padded_layers_stay_close_in_bf16(training, encoder):
    stack = load_stack(encoder).train(training)
    torch.manual_seed(0)
    states = States(torch.randn(9, 32), np.array([2, 2, 5]))
    with torch.autocast("cpu", torch.bfloat16):
        rounded = stack._run_padded(states, 0, 2, ())
    torch.testing.assert_close(rounded.float(), stack._run_unpadded(states, 0, 2, ()), atol=0.05, rtol=0)


def test_dropout_keeps_its_share_and_the_mean():
    torch.manual_seed(0)
    dropped = bert.dropout(torch.ones(100_000), 0.25)
    assert ((dropped == 0).float().mean().item(), dropped.mean().item()) == pytest.approx((0.25, 1), abs=0.01)


@pytest.mark.parametrize("profile", ["quick", "laptop", "paper"])
def test_a_mix_at_weight_one_is_the_text_and_at_zero_its_partner(profile, encoder):
    network, batch = network_of(get_profile(profile, encoder), is_fitted=True)
    plain, partners = network(batch).logits, np.array([1, 0, 4, 2, 3])
    for layer in range(network.frozen + 1, network.depth + 1) or [0]:
        assert torch.allclose(network.mixed(batch, partners, 1.0, layer).logits, plain, atol=1e-5)
        assert torch.allclose(network.mixed(batch, partners, 0.0, layer).logits, plain[partners], atol=1e-5)
        assert not torch.allclose(network.mixed(batch, partners, 0.5, layer).logits, plain, atol=1e-3)


def test_padding_never_enters_a_mix():
    mixed = States(torch.tensor([[4.0], [8.0], [2.0]]), np.array([1, 2])).mix(np.array([1, 0]), 0.75)
    assert mixed.values.flatten().tolist() == [5, 2, 7, 2]
    assert mixed.weights.tolist() == [1, 0.25, 1, 0.75]


@pytest.mark.parametrize(("keep", "kept"), [(None, "wind fog"), ("start", "rain storm")])
def test_a_long_text_is_cut_and_the_template_never_is(encoder, keep, kept):
    tokenizer = Tokenizer(
        get_profile("quick", encoder, template="{text} it was {mask}.", keep=keep, max_tokens=8).reader
    )
    (ids,) = tokenizer(["rain storm " + "snow " * 500 + "wind fog"])
    assert " ".join(WORDS[i] for i in ids) == f"[CLS] {kept} it was [MASK] . [SEP]"
    assert WORDS[ids[tokenizer.masks[0]]] == "[MASK]"


def test_quick_reads_more_of_a_text_with_a_template():
    template = "{text} was {mask}"
    assert [get_profile(name, template=template).max_tokens for name in ("quick", "laptop", "paper")] == [512, 512, 256]
    assert get_profile("laptop", template=template).trained_tokens == 64
    assert get_profile("quick").max_tokens == get_profile("quick", template=template, max_tokens=128).max_tokens == 128


def test_a_template_reads_the_state_at_its_own_mask(quick):
    import transformers

    ids = [WORDS.index(word) for word in ("[CLS]", "[MASK]", "rain", "was", "[MASK]", "[SEP]")]
    expected = transformers.AutoModel.from_pretrained(quick.encoder)(torch.tensor([ids]))[0][0, 4].detach().numpy()
    assert embed(["[MASK] rain"], get_profile("quick", quick.encoder, template="{text} was {mask}"))[
        0
    ] == pytest.approx(expected, abs=1e-5)


def test_an_encoder_without_a_mask_token(tmp_path):
    with pytest.raises(InputError, match="has no mask token"):
        check_encoder(get_profile("quick", save_encoder(tmp_path, mask=False), template="{text} was {mask}"))


def test_a_half_downloaded_model_and_a_wrong_folder(encoder, tmp_path):
    weights = Path(shutil.copytree(encoder, tmp_path / "half"), "model.safetensors")
    weights.write_bytes(weights.read_bytes()[:9000])
    for folder, message in (("half", "cut short"), (".", r"no config\.json"), ("./none", "no model folder")):
        with pytest.raises(InputError, match=message):
            check_encoder(get_profile("quick", folder))


def fetch(folder, texts):
    computed = []

    def compute(missing):
        computed.extend(missing)
        return [text.upper().encode() for text in missing]

    assert [str(value, "utf-8") for value in TextCache(folder).get(texts, compute, "")] == [t.upper() for t in texts]
    return computed


def test_the_store_computes_a_text_once_and_rebuilds_a_truncated_file(tmp_path):
    assert sorted(fetch(tmp_path, ["a", "b", "a"])) == ["a", "b"]
    (first,) = tmp_path.glob("*.arrow")
    assert fetch(tmp_path, ["b", "c"]) == ["c"]
    first.write_bytes(first.read_bytes()[:-20])
    assert fetch(tmp_path, ["c", "a"]) == ["a"]


def test_the_cache_stays_within_its_limit_and_can_be_cleared(own_cache, monkeypatch, cli):
    monkeypatch.setenv("SSTC_BENCH_CACHE_GB", "0.00025")
    for name in "abcd":
        cache.remember(name, lambda: bytes(100_000))
    assert len(list(own_cache.rglob("*.pickle"))) == 2
    assert "0.2 MB, limit 0.00025 GB" in cli("cache").stdout
    cli("cache", "clear")
    assert not any(cache.usage().values())
