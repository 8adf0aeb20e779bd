"""Class names: `--classes`, `--labels 0` and `zeroshot`."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from toys import SIZES, WORDS, fitted, save_tokenizer, write_plugin

from sstc_bench import check_method, load_model, load_results, plan, write_report
from sstc_bench.features import Prompt, name_scores
from sstc_bench.labeling.saved.model import Model
from sstc_bench.plugins.contract import TOPICS
from sstc_bench.runs.job import make_job
from sstc_methods import zeroshot

NAMES, STATEMENT = ["rain", "oven soup"], "it was {} ."


@pytest.fixture
def classes():
    Path("classes.csv").write_text(
        "Label,Description\n" + "".join(f"{name},{words}\n" for name, words in TOPICS.items())
    )
    return "classes.csv"


def test_names_alone_classify_and_the_table_says_who_read_them(cli, data, encoder, classes):
    words = ("--dataset", data, "--encoder", encoder, "--profile", "quick", "--seeds", 2, "--jobs", 1)
    result = cli(
        "run",
        "--methods",
        "zeroshot",
        "--baseline",
        "tfidf+svm",
        "--labels",
        "0,3",
        "--classes",
        classes,
        *words,
        "--format",
        "csv",
        "--metric",
        "accuracy",
    )
    rows = {(row["labels"], row["method"]): row for row in csv.DictReader(io.StringIO(result.stdout))}
    assert "tfidf+svm needs labelled texts" in result.stderr
    assert float(rows["0", "zeroshot"]["mean"]) > 0.45
    assert [rows["3", name]["read_class_names"] for name in ("zeroshot", "tfidf+svm")] == ["True", "False"]
    page = write_report("sstc-results", "tfidf+svm").read_text()
    assert all(part in page for part in ("read the class names", "cannot run on this budget", "--classes classes.csv"))
    cli("run", "--methods", "zeroshot", "--baseline", "none", "--labels", 0, *words)
    assert load_results("sstc-results").query("labels == '0'").accuracy.nunique() == 2
    assert "cannot run at --labels 0" in cli("run", "--methods", "pgpl", "--labels", 0, *words, status=2).stderr


def test_a_plug_in_that_reads_them_is_marked(cli, data):
    words = ("--plugin", write_plugin(fit="task.descriptions"), "--baseline", "none", "--seeds", 1)
    assert "mine: read the class names" in cli("run", "--methods", "mine", "--dataset", data, *words).stdout


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("label;description\nsport;  ball   games\nweather;\n", ["cooking", "ball games", "weather"]),
        ("label\nsport\n", list(TOPICS)),
    ],
)
def test_a_class_without_a_description_gets_its_name(data, content, expected):
    Path("classes.csv").write_text(content)
    assert make_job(plan("tfidf+svm", data, baseline=None, classes="classes.csv")[0], 1).task.descriptions == expected


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("label,description\nsprot,a\n", "Did you mean sport"),
        ("label,description\nsport,a\nsport,b\n", "twice"),
        ("name,about\nsport,a\n", "one column named label"),
    ],
)
def test_a_wrong_file_of_classes(cli, data, content, told):
    Path("classes.csv").write_text(content)
    assert told in cli("run", "--methods", "zeroshot", "--dataset", data, "--classes", "classes.csv", status=2).stderr


def test_the_pool_takes_out_a_name_s_bias():
    bias, spread = zeroshot.calibration(np.array([[9.0, 1.0], [7.0, 3.0]]))
    assert (bias.tolist(), spread) == ([8, 2], 1)


def test_it_survives_saving_and_warns_of_models_that_know_the_benchmarks(quick):
    method, task = fitted(zeroshot.ZeroShot(), quick)
    Model(method, task.classes).save("model.sstc")
    assert load_model("model.sstc").predict_proba(NAMES) == pytest.approx(method.predict_proba(NAMES), abs=1e-6)
    assert "trained on" in zeroshot.ZeroShot(model="google/flan-t5-base").adopt(quick).describe()["model"]


def ids(text):
    return [WORDS.index(word) if word in WORDS else 1 for word in text.split()]


def expected_masked(model, name):
    log_p = model(torch.tensor([ids("[CLS] fog wind it was [MASK] . [SEP]")])).logits[0, 5].log_softmax(0)
    return log_p[ids(name)].mean()


def expected_entailment(model, name):
    pair = ids(f"[CLS] fog wind [SEP] it was {name} . [SEP]")
    p = model(torch.tensor([pair]), token_type_ids=(torch.arange(len(pair)) > 3).long()[None]).logits[0].softmax(0)[1]
    return (p / (1 - p)).log()


QUESTION = " ".join(re.findall(r"[^\W_]+|\S", Prompt("fog wind", tuple(NAMES), STATEMENT).in_words().lower()))


def expected_seq2seq(model, name):
    return -model(torch.tensor([ids(f"[CLS] {QUESTION} [SEP]")]), labels=torch.tensor([ids(name)])).loss


def expected_causal(model, name):
    prompt = ids(QUESTION)
    return -model(torch.tensor([prompt + ids(name)]), labels=torch.tensor([[-100] * len(prompt) + ids(name)])).loss


@pytest.mark.parametrize(
    ("loader", "family", "config", "expected"),
    [
        ("MaskedLM", "bert", SIZES, expected_masked),
        (
            "SequenceClassification",
            "bert",
            {**SIZES, "id2label": {0: "neutral", 1: "ENTAILMENT", 2: "no"}},
            expected_entailment,
        ),
        (
            "Seq2SeqLM",
            "t5",
            {"d_model": 16, "d_ff": 16, "num_layers": 1, "decoder_start_token_id": 0},
            expected_seq2seq,
        ),
        ("CausalLM", "llama", SIZES, expected_causal),
    ],
)
def test_each_kind_of_model_against_transformers_own_loss(quick, encoder, loader, family, config, expected):
    torch.manual_seed(0)
    settings = transformers.AutoConfig.for_model(family, vocab_size=len(WORDS), initializer_range=0.3, **config)
    model = getattr(transformers, f"AutoModelFor{loader}").from_config(settings).eval()
    model.save_pretrained("judge")
    save_tokenizer("judge")
    with torch.no_grad():
        wanted = [float(expected(model, name)) for name in NAMES]
    assert name_scores(["fog wind"], NAMES, STATEMENT, "./judge", quick)[0] == pytest.approx(wanted, abs=1e-4)
    check_method("zeroshot", encoder=encoder, settings={"model": "./judge", "pool": 4})
