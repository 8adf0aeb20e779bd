"""With real TensorFlow, on a small SavedModel of the Universal Sentence Encoder's signature."""

import subprocess
import sys

import pytest

from sstc_bench import InputError, run
from sstc_bench.features.featurizers import make_view
from sstc_bench.profiles import get_profile

pytestmark = pytest.mark.tensorflow
BUILD = """
import sys
import tensorflow as tf

class Words(tf.Module):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def __call__(self, texts):
        slots = tf.strings.to_hash_bucket_fast(tf.strings.split(texts), 512).to_tensor(-1)
        return tf.reduce_sum(tf.one_hot(slots, 512), 1)

tf.saved_model.save(Words(), sys.argv[1])
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    subprocess.run([sys.executable, "-c", BUILD, folder := tmp_path_factory.mktemp("use")], check=True)
    return folder


def test_vectors_come_from_another_process(model):
    vectors = make_view(f"use:{model}", get_profile()).embed(["rain rain\nfog", "", "é"])
    assert vectors.shape == (3, 512)
    assert (vectors.sum(1).tolist(), vectors.max(1).tolist()) == ([3, 0, 1], [2, 0, 1])
    assert "tensorflow" not in sys.modules


def test_it_co_trains_beside_torch(model, data, encoder):
    settings = {"cotrain.h1": f"use:{model}+svm", "cotrain.h2": "bert+cnn", "cotrain.iterations": 2}
    assert run("cotrain", data, encoder=encoder, settings=settings, seeds=1, baseline=None).accuracy[0] > 0.4


def test_a_damaged_model(tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(b"half")
    with pytest.raises(InputError, match="not a whole sentence encoder"):
        make_view(f"use:{tmp_path}", get_profile()).check()
