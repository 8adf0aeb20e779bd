"""WordNet and word vectors: from a folder, an archive or a server of our own."""

import io
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from toys import serving, toy_frame

from sstc_bench import label, load_model
from sstc_bench.augment import get_augmenter, synonyms
from sstc_bench.errors import InputError, UnavailableError
from sstc_bench.features import word_vectors
from sstc_bench.models.states import States
from sstc_bench.storage.digests import file_digest
from sstc_bench.training.word_networks import TextCNN

ELEVEN = " ".join(f"w{letter}x 0" for letter in "abcdefghijk")
DATABASE = f"""  1 The licence comes first.
00000001 03 n 03 Car 0 motor_car 1 auto(a) 0 001 @ 00000002 n 0000 | a gloss with the word boat
00000002 03 n 0b {ELEVEN} 000 | eleven words
00000003 03 n 02 well 0 shaft 0 000 | one is a stop word
"""
VECTORS = "rain 1 0 0\nsnow 3 0 0\nthe 9 9 9\ngoal 2 1 0\n"


@pytest.fixture
def wordnet():
    with tarfile.open("wordnet.tar.gz", "w:gz") as archive:
        (member := tarfile.TarInfo("dict/data.noun")).size = len(DATABASE)
        archive.addfile(member, io.BytesIO(DATABASE.encode()))
    return Path("wordnet.tar.gz").absolute()


def test_a_folder_and_an_archive_give_the_same_synonyms(wordnet, tmp_path):
    (tmp_path / "data.noun").write_text(DATABASE)
    found = synonyms.read_synonyms(wordnet)
    assert found == synonyms.read_synonyms(tmp_path)
    assert (found["car"], len(found["wax"])) == (["auto", "motor car"], 10)


def test_a_share_of_the_words_is_replaced_and_a_view_repeats(wordnet):
    augment, text = get_augmenter(f"synonyms:{wordnet}"), "Well, car! " * 500
    (first,), (again,), (other,) = augment([text]), augment(["boat", text])[1:], augment([text], 1)
    assert first == again != other
    assert (first.count("Well, "), first.count(", car!")) == (500, pytest.approx(350, abs=35))


def test_downloads_are_checked_and_say_what_to_do_offline(wordnet, quick, own_cache, monkeypatch):
    with zipfile.ZipFile("glove.zip", "w") as archive:
        archive.writestr("small.txt", "rain 1 2\n")
        archive.writestr("large.txt", VECTORS)
    with pytest.raises(UnavailableError, match="synonyms:/usr/share/wordnet"):
        get_augmenter("synonyms").check()
    with pytest.raises(UnavailableError, match="path of a GloVe file"):
        word_vectors.locate("glove")
    monkeypatch.delenv("SSTC_BENCH_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(wordnet.parent) as address:
        for module, name in ((synonyms, wordnet.name), (word_vectors, "glove.zip")):
            monkeypatch.setattr(module, "ADDRESS", f"{address}/{name}")
            monkeypatch.setattr(module, "SHA256", file_digest(Path(name)))
        assert "auto" in get_augmenter("synonyms")(["car " * 50])[0]
        assert word_vectors.word_vectors(["rain", "snow"], "glove", quick, 1).ravel() ** 2 == pytest.approx([1, 1])


def test_word_vectors_keep_their_distances_but_for_a_scale(quick):
    Path("vectors.txt").write_text(VECTORS)
    rain, snow, goal, unknown = word_vectors.word_vectors(["rain", "snow", "goal", "zzz"], "vectors.txt", quick, 5)
    assert np.linalg.norm(rain - snow) / np.linalg.norm(rain - goal) == pytest.approx(2 / np.sqrt(2))
    assert not unknown.any()


@pytest.mark.parametrize("content", [b"", b"rain 1 x\n", b"rain 1 2\nsnow 1 2 3\n", b"rain nan 1\n", b"\xff\xfe\x00r"])
def test_a_file_that_is_not_what_it_should_be_is_refused(content, quick):
    Path("bad").write_bytes(content)
    with pytest.raises(InputError, match="Give a text file"):
        word_vectors.word_vectors(["rain", "snow"], "bad", quick, 2)
    with pytest.raises(InputError, match=r"data\.noun"):
        synonyms.read_synonyms(Path("bad").absolute())


def test_a_saved_model_needs_no_vector_file(encoder):
    Path("vectors.txt").write_text(VECTORS)
    settings = {"deltatrain.vectors": "vectors.txt", "deltatrain.steps": 4}
    made = label(toy_frame(6), method="deltatrain", encoder=encoder, folds=0, settings=settings, save_model="m.sstc")
    Path("vectors.txt").unlink()
    assert load_model("m.sstc").predict_proba(["rain"]) == pytest.approx(made.model.predict_proba(["rain"]))


def test_the_cnn_is_torch_s_convolution_on_each_text_alone(quick):
    network = TextCNN(quick, 2, list("abcd"), np.random.default_rng(0).normal(size=(4, 5)), (2, 3), 6)
    texts, plain = [np.array([1, 2, 3, 4, 2]), np.array([2])], []
    for ids, found in zip(texts, network.encode(States.of(texts)), strict=True):
        x, expected = network.embedding(torch.tensor(ids)).T, []
        for width, layer in zip((2, 3), network.convolutions, strict=True):
            kernel, padded = layer.weight.view(6, width, 5).transpose(1, 2), torch.nn.functional.pad(x, (0, width - 1))
            expected.append(torch.nn.functional.conv1d(padded, kernel, layer.bias).relu().amax(1))
        assert found.tolist() == pytest.approx(torch.cat(expected).tolist(), abs=1e-5)
        plain.append(torch.cat(expected))
    ours = network.encode(States.of(texts))
    with torch.no_grad():
        assert torch.allclose(network.encode(States.of(texts)), ours, atol=1e-5)
    weights = [network.embedding.weight, *network.convolutions.parameters()]
    gradients = [torch.autograd.grad(each.square().sum(), weights) for each in (ours, torch.stack(plain))]
    assert all(torch.allclose(a, b, atol=1e-4) for a, b in zip(*gradients, strict=True))
