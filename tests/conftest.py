"""Tests use none of the user's cache or data. Only the one that asks for `real_hub` may download a model."""

import copy
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile

import pytest
from hypothesis import settings
from toys import noisy_frame, save_encoder, save_masked_model
from typer.testing import CliRunner

from sstc_bench.models import pretrained
from sstc_bench.profiles import get_profile

# The Hub's client reads these when it is imported, which collecting the tests may do.
HUB = tempfile.TemporaryDirectory()
OUTER_HUB = {name: os.environ.get(name) for name in ("HF_HOME", "HF_HUB_OFFLINE")}
OUTER_HUB = json.loads(os.environ.setdefault("TESTS_OUTER_HUB", json.dumps(OUTER_HUB)))  # xdist's workers inherit ours
os.environ.update(HF_HOME=HUB.name, HF_HUB_OFFLINE="1")

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

gc.set_threshold(20_000)  # as on the command line


def pytest_collection_finish():
    gc.freeze()  # the libraries' objects stay to the end, so no later search for cycles need visit them


@pytest.fixture(scope="session", autouse=True)
def _sealed(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SSTC_BENCH_") and "FIXTURE" not in name]:
            patch.delenv(name)
        patch.setenv("SSTC_BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SSTC_BENCH_DEVICE", "cpu")
        for name in ("SSTC_BENCH_OFFLINE", "OMP_NUM_THREADS"):
            patch.setenv(name, "1")
        yield


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fp32(monkeypatch):
    monkeypatch.setenv("SSTC_BENCH_PRECISION", "fp32")


@pytest.fixture
def short_training(monkeypatch):
    """Cut the training of the MLP and the CNN to a tenth, for a test that does not ask how well they learn."""
    monkeypatch.setattr("sstc_bench.classifiers.estimators.Mlp.STEPS", 40)
    monkeypatch.setattr("sstc_bench.classifiers.estimators.Forest.TREES", 20)
    monkeypatch.setattr("sstc_bench.classifiers.cnn.FEWEST_STEPS", 6)


@pytest.fixture
def real_hub():
    """The environment of a process that sees the user's own models."""
    return {name: value for name, value in (os.environ | OUTER_HUB).items() if value is not None}


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SSTC_BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The toy encoder's folder. Its weights are loaded once and then copied, which is several times quicker."""
    folder, load = save_encoder(tmp_path_factory.mktemp("encoder")), pretrained.load
    model = load("AutoModel", folder)

    def load_or_copy(kind, name, **options):
        is_toy = (kind, name, options) == ("AutoModel", folder, {}) and str(pretrained.locate(name)) == folder
        return copy.deepcopy(model) if is_toy else load(kind, name, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pretrained, "load", load_or_copy)
        yield folder


@pytest.fixture(scope="session")
def quick(encoder):
    return get_profile("quick", encoder)


@pytest.fixture(scope="session")
def laptop(encoder):
    return get_profile("laptop", encoder)


@pytest.fixture(scope="session")
def views(encoder, tmp_path_factory):
    return f"{encoder},mask:{save_masked_model(tmp_path_factory.mktemp('masked'))}"


@pytest.fixture(scope="session")
def strong(views):
    return get_profile("strong", views=views)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "toy"
    folder.mkdir()
    noisy_frame(40, 1).to_csv(folder / "train.csv", index=False)
    noisy_frame(20, 2).to_csv(folder / "test.csv", index=False)
    return folder


@pytest.fixture
def cli():
    """Run a command in this process and check its exit status. A traceback fails the test."""
    from sstc_bench.cli import app

    def invoke(*words, status=0):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def spawn():
    """Start a Python module in a process group of its own, which ends with the test."""
    started = []

    def start(module, *words, **variables):
        command, pipe = [sys.executable, "-m", module, *map(str, words)], subprocess.PIPE
        options = {"stdout": pipe, "stderr": pipe, "text": True, "start_new_session": True}
        # A child inherits an ignored Ctrl-C, as under a background job, but not a handled one.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(subprocess.Popen(command, env=os.environ | variables, **options))
        signal.signal(signal.SIGINT, before)
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, 9)
        process.communicate()
