"""Encoders are what they claim: their weights, their pooling and their prompts."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import SIZES, WORDS, save_encoder, spoil

from sstc_bench import InputError
from sstc_bench.features import check_encoder, embed
from sstc_bench.models.pooling import Pooler
from sstc_bench.models.readers import Reader
from sstc_bench.models.readout import late_steps, readout
from sstc_bench.models.tokens import Tokenizer
from sstc_bench.profiles import get_profile
from sstc_bench.training.layers import Layers

TEXTS = ["rain", "goal match coach league tennis score", "oven soup", "fog wind"]
SPECIAL = dict.fromkeys(("bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 3)
pytestmark = pytest.mark.usefixtures("fp32")


def sentence_model(encoder, mode, dense=False, prompt=None, include_prompt=True):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer

    torch.manual_seed(0)
    modules = [Transformer(encoder), Pooling(32, mode, include_prompt=include_prompt)]
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"} if prompt else {}
    model = SentenceTransformer(
        modules=modules + ([Dense(32, 12), Normalize()] if dense else []), device="cpu", **prompts
    )
    model.save("model", create_model_card=False)
    return model


def top_layers(name, dropout=0):
    layers = Layers(get_profile("quick", name).reader, 2, 128, dropout, 0)
    return layers, layers.batch(layers.read(TEXTS), 0, None)


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "mean"},
        {"mode": "cls", "dense": True},
        {"mode": "lasttoken", "prompt": "today it was "},
        {"mode": "mean", "prompt": "today it was ", "include_prompt": False},
        {"mode": ("max", "weightedmean", "mean_sqrt_len_tokens")},
    ],
    ids=str,
)
def test_vectors_match_sentence_transformers(encoder, options):
    expected = sentence_model(encoder, **options).encode(TEXTS)
    assert embed(TEXTS, get_profile("quick", "./model")) == pytest.approx(expected, abs=1e-5)


def test_the_last_token_of_a_decoder(tmp_path):
    decoder = save_encoder(tmp_path / "llama", "llama", **SIZES, num_key_value_heads=2)
    expected = sentence_model(decoder, "lasttoken").encode(TEXTS)
    assert embed(TEXTS, get_profile("quick", "./model")) == pytest.approx(expected, abs=1e-4)


def test_an_older_pooling_file_and_the_flags_that_override_it(encoder):
    model = sentence_model(encoder, "cls", dense=True)
    Path("model/1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    assert embed(TEXTS, get_profile("quick", "./model", prefix="it was ")) == pytest.approx(
        model.encode(TEXTS, prompt="it was "), abs=1e-5
    )
    tokens = model.encode(TEXTS, output_value="token_embeddings")
    for pooling, read in {"mean": lambda t: t.mean(0), "cls": lambda t: t[0], "last": lambda t: t[-1]}.items():
        found = embed(TEXTS, get_profile("quick", "./model", pooling=pooling))
        assert found == pytest.approx(np.stack([read(each) for each in tokens]), abs=1e-5)


def test_the_layers_that_train_pool_in_the_same_way(encoder):
    expected = sentence_model(encoder, "cls", dense=True).encode(TEXTS)
    layers, batch = top_layers("./model")
    assert layers.eval()(batch).detach().numpy() == pytest.approx(expected, abs=2e-3)


def test_a_saved_width_is_applied_except_for_a_model_that_was_trained_without(encoder):
    model = sentence_model(encoder, "mean", dense=True)
    assert late_steps(Reader("./model")) == ()
    model.truncate_dim = 5
    model.save("model", create_model_card=False)
    assert Reader("./model").vectors(TEXTS) == pytest.approx(model.encode(TEXTS), abs=1e-5)
    assert late_steps(Reader("./model")) == (5,)
    assert Pooler(Tokenizer(Reader("./model", conventions="format 2"))).after(torch.ones(1, 32)).shape == (1, 12)


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("sentence_bert_config.json", {"config_args": {"num_hidden_layers": 1}}),
        ("sentence_bert_config.json", {"transformer_task": "fill-mask"}),
        ("2_Dense/config.json", {"module_input_name": "token_embeddings"}),
    ],
)
def test_a_setting_that_we_cannot_apply_is_refused(encoder, file, change):
    sentence_model(encoder, "mean", dense=True)
    path = Path("model", file)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match="--pooling"):
        readout(Reader("./model"))


def test_a_prefix_survives_the_cut(encoder):
    (ids,) = Tokenizer(get_profile("quick", encoder, keep="end", max_tokens=8, prefix="it was ").reader)(
        ["snow " * 50 + "fog"]
    )
    assert " ".join(WORDS[i] for i in ids) == "[CLS] it was snow snow snow fog [SEP]"


def test_a_module_that_we_cannot_run_is_refused(encoder):
    sentence_model(encoder, "mean", dense=True)
    listing = Path("model/modules.json")
    listing.write_text(listing.read_text().replace('.Normalize"', '.LSTM"'))
    with pytest.raises(InputError, match="has a LSTM module"):
        check_encoder(get_profile("quick", "./model"))


@pytest.mark.parametrize(
    "words", [("--methods", "supervised"), ("--methods", "sbert+svm", "--set", "all.model=./spoilt")]
)
def test_weights_that_do_not_load_are_refused(cli, data, encoder, words):
    said = cli("run", *words, "--baseline", "none", "--dataset", data, "--encoder", spoil(encoder), status=2).stderr
    assert "would be random" in said
    with pytest.raises(InputError, match="would be random"):
        embed(TEXTS, get_profile("quick", "./spoilt"))


@pytest.mark.parametrize("family", ["modernbert", "electra"])
def test_frozen_layers_are_not_run_again(family, tmp_path):
    name = save_encoder(tmp_path / family, family, **SIZES, **SPECIAL)
    (layers, batch), calls = top_layers(name), []
    for number, layer in enumerate(layers.stack.layers):
        layer.register_forward_hook(lambda *_, number=number: calls.append(number))
    expected = torch.nn.functional.normalize(torch.from_numpy(embed(TEXTS, get_profile("quick", name))))
    assert torch.allclose(layers.eval()(batch), expected, atol=2e-3)
    assert calls == [1, 2]


def test_dropout_reaches_an_encoder_of_another_family(tmp_path):
    name = save_encoder(tmp_path / "electra", "electra")
    for rate in (0.0, 0.3):
        layers, batch = top_layers(name, rate)
        assert torch.equal(layers.train()(batch), layers(batch)) == (rate == 0)
