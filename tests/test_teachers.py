from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from toys import SIZES, WORDS, noisy_frame, save_tokenizer

from sstc_bench import InputError, check_method, compare, run
from sstc_bench.features import ABOUT, name_scores
from sstc_bench.method import Labeled, Unlabeled
from sstc_bench.models import continuations, usage
from sstc_bench.plugins.contract import TOPICS, toy_task
from sstc_methods.chorus import Chorus
from sstc_methods.lgcotrain import LGCoTrain, halves, sample_weights


def accuracy(method, quick, answers=None):
    """The classes are whether a text holds a word that two labels of each class cannot single out."""
    frame = noisy_frame(200)
    truth = frame.text.str.contains("today|people").to_numpy(int)
    few = np.concatenate([np.flatnonzero(truth == c)[:4] for c in (0, 1)])
    labeled, pool = Labeled(frame.text[few].tolist(), truth[few]), Unlabeled(frame.text[50:450].tolist())
    if answers:
        pd.DataFrame({"text": frame.text.str.upper(), "label": answers(truth)}).to_csv("answers.csv", index=False)
    method.fit(task := replace(toy_task(quick), classes=["0", "1"], labeled=labeled, unlabeled=pool))
    return (method.predict_proba(frame.text[450:].tolist()).argmax(1) == truth[450:]).mean(), task.journal.notes


@pytest.mark.parametrize("kind", [Chorus, LGCoTrain])
def test_a_good_teacher_helps(kind, quick):
    taught, _ = accuracy(kind(teacher="answers.csv"), quick, lambda truth: truth ^ (np.arange(600) % 10 == 0))
    assert taught > accuracy(Chorus(), quick)[0] + 0.1


def test_chorus_ignores_a_teacher_that_guesses(quick):
    taught, notes = accuracy(
        Chorus(teacher="answers.csv"), quick, lambda _: np.random.default_rng(0).integers(0, 2, 600)
    )
    assert (taught, notes["teacher_weight"]) == (accuracy(Chorus(), quick)[0], 0)


def test_a_table_of_other_answers_is_refused(quick):
    with pytest.raises(InputError, match="holds no class"):
        accuracy(Chorus(teacher="answers.csv"), quick, lambda truth: truth + 5)


def test_the_answers_that_name_no_class_are_counted(quick):
    task = toy_task(quick)
    said = [task.classes[0], "NA", "no idea", "no idea"]
    pd.DataFrame({"text": list(dict.fromkeys(task.unlabeled.texts))[:4], "label": said}).to_csv("answers", index=False)
    with usage.recording() as used:
        Chorus(teacher="answers").teach(task)
    assert used.unusable() == [usage.Unusable("answers", 3, 4, "no idea")]


def test_the_table_marks_the_teacher(data, encoder):
    pd.read_csv(data / "train.csv").assign(label=lambda f: f.label.mask(f.index < 60, "no idea")).to_csv("answers.csv")
    run(
        "lgcotrain",
        data,
        settings={"lgcotrain.teacher": "answers.csv"},
        profile="quick",
        encoder=encoder,
        seeds=1,
        out="out",
    )
    table = " ".join(str(compare("out")).split())
    assert all(said in table for said in ("teacher answers in answers.csv", "refusals or unusable"))


def test_lgcotrain_s_weights_and_halves():
    first, second = sample_weights(torch.tensor([[[0.2, 0.5], [0.9, 0.0]], [[0.6, 0.5], [0.7, 0.0]]]))
    assert [*first, *second] == pytest.approx([0.6, 0.5, 0.7, 0.0])
    labels = np.repeat([0, 1, 2], [4, 2, 1])
    assert [np.bincount(labels[half]).tolist() for half in halves(labels, np.random.default_rng(0))] == [[2, 1, 1]] * 2


def language_model(family, **config):
    torch.manual_seed(0)
    settings = transformers.AutoConfig.for_model(
        family, vocab_size=len(WORDS), initializer_range=0.3, **SIZES, **config
    )
    return transformers.AutoModelForCausalLM.from_config(settings).eval()


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_trees_give_the_likelihoods_of_plain_passes(family, monkeypatch):
    monkeypatch.setattr(continuations, "NEW_TOKENS", 12)
    model, answers = language_model(family), [[8], [8, 9, 10], [8, 9, 11], [12, 13]]
    prompts = [[5, 6, 7, *range(10, 10 + n)] for n in (1, 4, 4, 0, 9)]
    with torch.no_grad():
        labels = [[torch.tensor([[-100] * len(prompt) + answer]) for answer in answers] for prompt in prompts]
        expected = [
            [
                -float(model(torch.tensor([prompt + answer]), labels=each).loss)
                for answer, each in zip(answers, row, strict=True)
            ]
            for prompt, row in zip(prompts, labels, strict=True)
        ]
        assert continuations.takes_trees(model)
        np.testing.assert_allclose(continuations.in_trees(model, prompts, answers), expected, atol=1e-4)


def test_a_local_model_takes_150_classes_and_examples(quick, encoder):
    language_model("llama", max_position_embeddings=200).save_pretrained("judge")
    save_tokenizer("judge")
    words = " ".join(TOPICS.values()).split()
    found = name_scores(["rain", "goal"], [f"{a} {b}" for a in words for b in words[:5]], ABOUT, "./judge", quick)
    assert (found.shape, len(np.unique(found[0]))) == ((2, 150), 150)
    check_method("fewshot", settings={"model": "./judge"}, encoder=encoder)
