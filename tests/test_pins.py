"""Each built-in method's probabilities on a tiny task, kept in pins.json beside its `version`.

A stored run is reused until the version of its method or profile changes, so results must not move without one. After
raising one, or adding a method, run `python tests/test_pins.py`. It adds missing pins and never changes one.
"""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
from toys import fitted, noisy_frame, save_encoder, save_masked_model

from sstc_bench.models.encoder import load_stack
from sstc_bench.models.precision import forcing
from sstc_bench.plugins import registry
from sstc_bench.plugins.contract import toy_texts
from sstc_bench.profiles import PROFILES, get_profile
from sstc_bench.training import NeuralBase, WordMethod

FILE = Path(__file__).with_name("pins.json")
KNOWN = {name: kind for name, kind in registry.discover().items() if kind.__module__.startswith("sstc_methods")}
LISTED = [name for name, kind in KNOWN.items() if kind.listed and name != "fewshot"]  # it has no model of its own
NEURAL = [name for name in LISTED if issubclass(KNOWN[name], NeuralBase)]
ON_WORDS = ["vampire", *(name for name in NEURAL if issubclass(KNOWN[name], WordMethod))]
UNSTEADY = ["mixtext", "pgpl"]
"""The high rate of the pins in `laptop` is too much for these to learn well."""
PAIRS = ["tfidf+mlp", "tfidf+rf", "tfidf+xgb", "bert+cnn", "doc2vec+svm"]
INT8 = ["bert+svm quick", "supervised quick", "supervised laptop", "supervised strong", "chorus strong"]
CASES = [
    *(f"{name} quick" for name in LISTED + PAIRS),
    *(f"{name} strong" for name in LISTED),
    *(f"{name} laptop" for name in NEURAL),
    "pgpl paper",
    *(f"{case} int8" for case in INT8),
]
DESCRIBED = {"cooking": "soup recipe", "sport": "goal team", "weather": "rain wind"}
"""The toy encoder does not know the classes' own names, and would read them all alike."""
TOLERANCE, INT8_TOLERANCE = 2e-3, 1e-2
"""Processors differ in the last bits, and int8 can round those to another step."""


def parts_of(case):
    """The method's name, the profile and the precision."""
    return [*case.split(), "fp32"][:3]


def trained(case, encoder, views):
    name, profile, precision = parts_of(case)
    settings = dict(KNOWN[name].brief)
    if name in NEURAL:  # long enough, and fast enough, for guesses to pass the thresholds
        settings |= {"steps": 40} if profile in ("quick", "strong") else {"steps": 12, "head_rate": 0.03}
    settings |= {"tapt": {"adapt_steps": 10, "adapt_rate": 0.01}}.get(name, {})  # enough to change the encoder
    if profile == "paper":
        settings["augmenter"] = "tfidf"
    reading = {"views": views} if profile == "strong" else {"encoder": encoder}
    with forcing(precision):
        method, _ = fitted(KNOWN[name](**settings), get_profile(profile, **reading), described=DESCRIBED)
        return method, method.predict_proba(noisy_frame(2, 7).text.tolist()).astype(float)


def versions(case):
    name, profile = case.split()[:2]
    return [KNOWN[name].version, PROFILES[profile].version]


@pytest.mark.parametrize("case", CASES)
def test_results_change_only_with_the_version(case, encoder, views):
    pin = json.loads(FILE.read_text()).get(case, {})
    assert pin.get("version") == versions(case), "This version has no pin. Run: python tests/test_pins.py"
    method, probabilities = trained(case, encoder, views)
    moved = np.abs(probabilities - pin["probabilities"]).max()
    tolerance = INT8_TOLERANCE if case.endswith("int8") else TOLERANCE
    assert moved < tolerance, "The results changed. If that is meant, raise the method's or the profile's version."
    name, profile, precision = parts_of(case)
    if profile == "laptop" and name not in ON_WORDS + UNSTEADY:
        with forcing(precision):
            check_that_its_layers_learned(method)


@pytest.mark.parametrize("name", UNSTEADY)
def test_at_its_own_rates_it_learns_as_its_layers_train(name, laptop):
    check_that_its_layers_learned(fitted(KNOWN[name](steps=20), laptop)[0])


def check_that_its_layers_learned(method):
    """A new pin must come from a sound fit. A layer's weights must really move, or the frozen part alone could pass."""
    test = toy_texts(20, 5)
    predicted = method.predict_proba(test.texts).argmax(1)
    assert (predicted == test.labels).mean() > 0.6
    assert np.bincount(predicted).max() < 0.5 * len(predicted)
    untrained = load_stack(method.network.profile.encoder).layers[-1].expand.weight
    assert (method.network.layers.stack.layers[-1].expand.weight - untrained).abs().max() > 5e-5


@pytest.mark.parametrize(("name", "other"), [("zeroshot", "majority"), ("tapt", "supervised")])
def test_a_pin_tells_a_method_from_the_one_that_it_would_be_if_it_did_nothing(name, other):
    pins = {case: np.array(pin["probabilities"]) for case, pin in json.loads(FILE.read_text()).items()}
    for profile in [case.split()[1] for case in CASES if case.split()[0] == name]:
        assert np.abs(pins[f"{name} {profile}"] - pins[f"{other} {profile}"]).max() > 10 * TOLERANCE


def add_missing_pins(folder):
    os.environ.update(SSTC_BENCH_CACHE=f"{folder}/cache", SSTC_BENCH_DEVICE="cpu")
    encoder, pins = save_encoder(f"{folder}/encoder"), json.loads(FILE.read_text())
    views = f"{encoder},mask:{save_masked_model(f'{folder}/masked')}"
    for case in CASES:
        version = versions(case)
        if pins.get(case, {}).get("version") != version:
            pins[case] = {"version": version, "probabilities": trained(case, encoder, views)[1].round(5).tolist()}
    lines = [f"{json.dumps(case)}: {json.dumps(pins[case])}" for case in sorted(CASES)]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        add_missing_pins(scratch)
