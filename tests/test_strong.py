"""Several frozen views side by side."""

import io
import logging
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from toys import toy_frame

from sstc_bench import check_method, compare, label, load_model, progress
from sstc_bench.errors import InputError
from sstc_bench.features import embed, embed_views, name_views
from sstc_bench.models.encoder import FrozenEncoder
from sstc_bench.models.precision import forcing
from sstc_bench.models.tokens import Tokenizer
from sstc_bench.plugins import registry
from sstc_bench.profiles import SUFFIX, get_profile
from sstc_bench.reports import prose
from sstc_bench.storage import text_cache

TEXTS = ["rain storm today", "", "goal " * 500 + "soup"]


def by_the_library(reader, text):
    import transformers  # not before the tests have their own Hub cache

    tokenizer = transformers.AutoTokenizer.from_pretrained(reader.encoder)
    inputs = tokenizer(SUFFIX.format(text=text, mask="[MASK]"), return_tensors="pt")
    with torch.no_grad():
        output = transformers.AutoModelForMaskedLM.from_pretrained(reader.encoder)(**inputs, output_hidden_states=True)
    masks = inputs["input_ids"][0] == tokenizer.mask_token_id
    return output.hidden_states[-1][0, masks].numpy(), output.logits[0, masks].numpy(), tokenizer


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("int8", 0.1), ("bf16", 0.2)])
def test_one_pass_gives_the_state_at_every_mask(strong, precision, tolerance):
    with forcing(precision):
        found = strong.readers[1].mask_states(TEXTS)
    assert found[0] == pytest.approx(by_the_library(strong.readers[1], TEXTS[0])[0], abs=tolerance)


def test_a_name_s_score_at_a_mask_is_the_mean_logit_of_its_words(strong, fp32):
    _, logits, tokenizer = by_the_library(strong.readers[1], TEXTS[0])
    rain, snow, goal = tokenizer.convert_tokens_to_ids(["rain", "snow", "goal"])
    _, *at_masks = name_views(TEXTS[:1], ["rain snow", "goal"], strong).values()
    expected = np.column_stack([(logits[:, rain] + logits[:, snow]) / 2, logits[:, goal]])
    assert np.concatenate(at_masks) == pytest.approx(expected, abs=1e-4)


def test_a_long_text_keeps_both_ends(encoder):
    tokenizer = Tokenizer(get_profile("quick", encoder, keep="ends", max_tokens=10).reader)
    long = "oven flour " + "today " * 5000 + "goal match coach league tennis score"
    assert tokenizer([long]) == tokenizer(["oven flour goal match coach league tennis score"])


def test_views_stand_side_by_side_and_each_is_computed_once(strong, quick, own_cache, monkeypatch):
    alone, encoded, encode = embed(TEXTS, quick), [], FrozenEncoder.encode
    monkeypatch.setattr(FrozenEncoder, "encode", lambda self, *given: encoded.append(self) or encode(self, *given))
    joined = embed(TEXTS, strong)
    assert all(each.tokenizer.masks for each in encoded)
    assert joined[:, :32] == pytest.approx(alone / np.linalg.norm(alone, axis=1, keepdims=True), abs=1e-6)
    assert np.linalg.norm(joined[:, 32:], axis=1) == pytest.approx(np.ones(3))
    encoded.clear()
    assert len(embed_views(TEXTS, replace(strong, readers=strong.readers[::-1]))) == 4
    assert not encoded


@pytest.mark.parametrize("name", ["supervised", "pgpl", "mixtext", "chorus", "protograph", "bert+svm", "bert+cnn"])
def test_any_method_runs_on_the_views_and_can_be_saved(name, views):
    table = toy_frame(20).assign(label=lambda frame: frame.label.where(frame.index < 24))
    brief = {f"{name}.{key}": value for key, value in registry.discover()[name].brief.items()}
    made = label(table, method=name, profile="strong", views=views, folds=0, settings=brief, save_model="m.sstc")
    assert load_model("m.sstc").predict_proba(TEXTS) == pytest.approx(made.model.predict_proba(TEXTS), abs=1e-5)


def test_the_contract_holds_on_several_views(views):
    check_method("chorus", profile="strong", views=views)
    check_method("pgpl", profile="strong", views=views)


def test_the_table_names_every_view_and_the_report_s_command_finds_the_runs(cli, data, views):
    words = ("--dataset", data, "--profile", "strong", "--seeds", 2, "--jobs", 1, "--out", "out", "--baseline", "none")
    printed = cli("run", "--methods", "chorus", "--views", views, "--max-tokens", 40, *words).stdout
    assert all(name in "".join(printed.split()) for name in views.replace("mask:", "").split(","))
    (cell,) = compare("out").blocks[0].cells["accuracy"]
    assert "0 to run" in cli(*shlex.split(prose.command(cell.records, "out"))[1:], "--dry-run").stdout
    assert pd.read_csv(io.StringIO(cli("table", "out", "--format", "csv").stdout)).encoder[0] == views


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ({"name": "paper", "views": "a,b"}, "--encoder"),
        ({"name": "strong", "views": "a,a"}, "each model once"),
        ({"name": "strong", "views": "a", "encoder": "b"}, "Leave out --encoder"),
        ({"name": "strong", "views": "a", "template": "{text} {mask}"}, "mask:"),
        ({"name": "laptop", "template": "{mask} {text} {mask}"}, "one mask"),
    ],
)
def test_views_that_make_no_sense_are_refused(given, remedy):
    with pytest.raises(InputError, match=remedy):
        get_profile(**given)


def test_a_long_encoding_is_announced_and_goes_on_after_an_interruption(tmp_path, monkeypatch, caplog):
    clock, seen, texts = [0.0], [], [f"text {number}" for number in range(1200)]

    def compute(missing):
        if len(seen) > stop_at:
            raise KeyboardInterrupt
        clock[0] += len(missing) / 2
        seen.extend(missing)
        return [text.encode() for text in missing]

    monkeypatch.setattr(text_cache.time, "perf_counter", lambda: clock[0])
    stop_at = 600
    with caplog.at_level(logging.INFO, progress.__name__), pytest.raises(KeyboardInterrupt):
        text_cache.TextCache(tmp_path).get(texts, compute, "Encoding")
    assert "1,200 texts will take about 10 min" in caplog.text
    stop_at = 9999
    assert [bytes(row).decode() for row in text_cache.TextCache(tmp_path).get(texts, compute, "Encoding")] == texts
    assert sorted(seen) == sorted(texts)
