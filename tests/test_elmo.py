"""SSTC_BENCH_ELMO_FIXTURE names a copy of AllenNLP's test_fixtures/elmo, for the comparison with its outputs."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from sstc_bench import InputError, check_method
from sstc_bench.models import elmo_files

FIXTURE = Path(os.environ.get("SSTC_BENCH_ELMO_FIXTURE", Path(__file__).parents[2] / "shared/fixtures/elmo")).resolve()


@pytest.mark.skipif(not FIXTURE.is_dir(), reason="SSTC_BENCH_ELMO_FIXTURE is not set")
def test_it_matches_allennlp():
    model, memory = elmo_files.read(*elmo_files.locate(str(FIXTURE))), {}
    for i, batch in enumerate(zip(*json.loads((FIXTURE / "sentences.json").read_text()), strict=True)):
        for k, layers in enumerate(model.layers([sentence.split() for sentence in batch], memory)):
            with h5py.File(FIXTURE / f"lm_embeddings_{k}.hdf5") as file:
                assert layers[-1].numpy() == pytest.approx(np.hstack(file[str(i)][...]), abs=1e-5)


@pytest.fixture
def folder(tmp_path):
    """Random weights in the published layout."""
    characters = {"filters": [[2, 6]], "n_highway": 1, "activation": "relu", "max_characters_per_token": 50}
    lstm = {"dim": 5, "projection_dim": 4, "n_layers": 2, "cell_clip": 3, "proj_clip": 3, "use_skip_connections": True}
    (tmp_path / "options.json").write_text(json.dumps({"char_cnn": characters, "lstm": lstm}))
    shapes = {"char_embed": (261, 3), "CNN/W_cnn_0": (1, 2, 3, 6), "CNN/b_cnn_0": 6}
    for name, width in (("CNN_high_0/{}_carry", 6), ("CNN_high_0/{}_transform", 6), ("CNN_proj/{}_proj", 4)):
        shapes |= {name.format("W"): (6, width), name.format("b"): width}
    for cell in (f"RNN_{d}/RNN/MultiRNNCell/Cell{layer}/LSTMCell" for d in (0, 1) for layer in (0, 1)):
        shapes |= {f"{cell}/W_0": (8, 20), f"{cell}/B": 20, f"{cell}/W_P_0": (5, 4)}
    with h5py.File(tmp_path / "weights.hdf5", "w") as file:
        for name, shape in shapes.items():
            file[name] = np.random.default_rng(0).normal(0, 0.5, shape)
    return tmp_path


@pytest.mark.parametrize("name", ["elmo+svm", "elmo+cnn"])
def test_pooled_and_as_a_sequence(name, folder, short_training):
    check_method(name, settings={"model": str(folder)})


def test_half_a_weights_file(folder):
    (folder / "weights.hdf5").write_bytes((folder / "weights.hdf5").read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole ELMo model"):
        check_method("elmo+svm", settings={"model": str(folder)})
