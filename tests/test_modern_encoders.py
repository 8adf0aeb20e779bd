"""Encoders are read as their files say, or refused."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub.constants
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from tokenizers import Tokenizer as RawTokenizer
from tokenizers import models, pre_tokenizers
from toys import SIZES, WORDS, save_encoder, toy_frame

from sstc_bench import InputError, label
from sstc_bench.features import check_encoder, embed, token_states
from sstc_bench.models import hardware, pretrained
from sstc_bench.models.readers import Reader
from sstc_bench.models.readout import readout
from sstc_bench.models.tokens import Tokenizer
from sstc_bench.profiles import get_profile
from sstc_bench.training.checkpoint import Checkpoint

COMMIT = "c" * 40


def edit(path, **changes):
    Path(path).write_text(json.dumps((json.loads(Path(path).read_text()) if Path(path).exists() else {}) | changes))


def word_tokenizer():
    tokenizer = RawTokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


@pytest.fixture
def half_cached(tmp_path, monkeypatch):
    """A model that pools by its first token, in a cache that `AutoModel.from_pretrained` filled."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    home = tmp_path / "hub" / f"models--someone--{tmp_path.name}"
    snapshot = Path(save_encoder(home / "snapshots" / COMMIT))
    (home / "refs").mkdir()
    (home / "refs/main").write_text(COMMIT)
    return f"someone/{tmp_path.name}", snapshot


def test_a_cache_without_the_pooling_is_filled_from_main(half_cached, monkeypatch):
    (name, snapshot), revisions = half_cached, []

    def download(_, revision, allow_patterns):
        revisions.append(revision)
        (snapshot / "1_Pooling").mkdir()
        edit(snapshot / "1_Pooling/config.json", pooling_mode_cls_token=True)
        modules = [{"type": "Transformer", "path": ""}, {"type": "Pooling", "path": "1_Pooling"}]
        (snapshot / "modules.json").write_text(json.dumps(modules))
        return snapshot

    monkeypatch.setattr(huggingface_hub.HfApi, "model_info", lambda *_: SimpleNamespace(sha=COMMIT))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert (readout(Reader(name)).modes, revisions) == (("cls",), [None])


def test_offline_such_a_cache_is_not_pooled_by_guess(half_cached):
    with pytest.raises(InputError, match="may lack the files"):
        Reader(half_cached[0]).check()
    Reader(half_cached[0], pooling="cls").check()


def test_a_missing_shard_and_a_model_s_own_code_are_refused():
    shutil.move(f"{save_encoder('half')}/model.safetensors", "half/model-1.safetensors")
    edit("half/model.safetensors.index.json", weight_map={"a": "model-1.safetensors", "b": "model-2.safetensors"})
    edit(f"{save_encoder('own')}/config.json", auto_map={"AutoModel": "modeling_own.Model"})
    for name, said in (("./half", "model-2.safetensors is missing"), ("./own", "code of its own")):
        with pytest.raises(InputError, match=said):
            pretrained.locate(name)


def test_code_that_transformers_has_taken_in_is_not_needed(fp32):
    import transformers

    model = transformers.AutoModel.from_pretrained(save_encoder("nomic", "nomic_bert"))
    edit("nomic/config.json", auto_map={"AutoModel": "nomic-ai/nomic-bert-2048--modeling_hf_nomic_bert.NomicBertModel"})
    expected = model(torch.tensor([[2, WORDS.index("rain"), 3]])).last_hidden_state.mean(1).detach()
    np.testing.assert_allclose(embed(["rain"], get_profile("quick", "./nomic")), expected, atol=1e-5)


def test_a_last_token_model_gets_its_end_token():
    save_encoder("model", "llama")
    word_tokenizer().save("model/tokenizer.json")
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "[SEP]", "add_eos_token": True}
    Path("model/tokenizer_config.json").write_text(json.dumps(config))
    assert Tokenizer(Reader("./model", pooling="last"))(["rain"]) == [[WORDS.index("rain"), WORDS.index("[SEP]")]]


def test_large_states_survive_the_cache(fp32):
    import transformers

    model = transformers.AutoModel.from_pretrained(save_encoder("model", "llama", **SIZES))
    model.embed_tokens.weight.data *= 1e6
    model.save_pretrained("model")
    with torch.no_grad():
        expected = model(torch.tensor([[2, WORDS.index("rain"), 3]]), output_hidden_states=True).hidden_states[1][0]
    np.testing.assert_allclose(token_states(["rain"], get_profile("laptop", "./model"), 1)[0], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        ({"query": "q: ", "Classification": "c: "}, "c: "),
        ({"query": "q: ", "document": "d: "}, "q: "),
        ({"sts": "s"}, ""),
    ],
)
def test_a_model_s_own_prompt_is_applied(prompts, expected):
    edit(f"{save_encoder('model')}/config_sentence_transformers.json", prompts=prompts)
    readers = Reader("./model"), Reader("./model", prefix=""), Reader("./model", conventions=False)
    assert [readout(reader).prefix for reader in readers] == [expected, "", ""]


def test_a_prompt_is_stated_and_a_missing_one_is_warned_of(cli, data):
    words = ("run", "--methods", "bert+svm", "--baseline", "none", "--dataset", data, "--seeds", 1)
    assert "may need a prefix" in cli(*words, "--encoder", save_encoder("my-e5")).stderr
    edit("my-e5/config_sentence_transformers.json", prompts={"query": "today "})
    assert 'own prompt "today "' in " ".join(cli(*words, "--encoder", "my-e5").stdout.split())


def test_a_static_model_is_the_mean_of_its_known_tokens():
    Path("static").mkdir()
    table = np.random.default_rng(0).normal(size=(len(WORDS), 16)).astype(np.float32)
    save_file({"embeddings": table}, "static/model.safetensors")
    word_tokenizer().save("static/tokenizer.json")
    edit("static/config.json", model_type="model2vec", normalize=True)
    mean = table[[WORDS.index("rain"), WORDS.index("soup")]].mean(0)
    found = embed(["rain unheard soup", ""], get_profile("quick", "./static"))
    np.testing.assert_allclose(found, [mean / np.linalg.norm(mean), np.zeros(16)], atol=1e-6)
    frame = toy_frame(20)
    assert (label(frame.assign(label=frame.label[:15]), encoder="./static").table.predicted == frame.label).mean() > 0.8
    with pytest.raises(InputError, match="no layers to train"):
        check_encoder(get_profile("laptop", "./static"))


def test_the_modules_after_a_static_model_are_run():
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, LayerNorm, Normalize, StaticEmbedding

    torch.manual_seed(0)
    first, texts = StaticEmbedding(word_tokenizer(), embedding_dim=8), ["rain soup", "goal"]
    for name, after in {"dense": [Dense(8, 4), Normalize()], "cut": [Normalize()], "other": [LayerNorm(8)]}.items():
        model = SentenceTransformer(modules=[first, *after], device="cpu", truncate_dim=3)
        model.save(name, create_model_card=False)
        if name != "other":
            np.testing.assert_allclose(Reader(f"./{name}").vectors(texts), model.encode(texts), atol=1e-6)
    assert Reader("./dense", conventions="format 2").vectors(texts).shape == (2, 8)
    with pytest.raises(InputError, match="LayerNorm module"):
        Reader("./other").check()


def test_a_checkpoint_from_the_cpu_is_not_resumed_on_a_gpu(monkeypatch):
    (checkpoint := Checkpoint(Path("state.pt"))).save({"step": 3})
    assert checkpoint.load() == {"step": 3}
    monkeypatch.setattr(hardware, "device", lambda: torch.device("cuda"))
    assert checkpoint.load() is None
    with hardware.repeatable_gradients():
        assert not (torch.backends.cuda.flash_sdp_enabled() or torch.backends.cuda.mem_efficient_sdp_enabled())
