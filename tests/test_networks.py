"""Neural methods with more than the profile's one network."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from toys import fitted, noisy_frame, predictions

from sstc_bench import check_method, load_model, progress
from sstc_bench.labeling.saved.model import Model
from sstc_bench.method import Unlabeled
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import controlled
from sstc_bench.plugins.contract import toy_task, toy_texts
from sstc_bench.training import NeuralMethod, Output, cross_entropy
from sstc_bench.training.network import Network


class Heads(NeuralMethod):
    name = "heads"

    def start(self, task):
        self.heads = [nn.Linear(self.network.width, len(task.classes)) for _ in range(2)]
        self.scale = nn.Parameter(torch.ones(()))
        self._at_first = [self.heads[1].weight.detach().clone(), self.scale.detach().clone()]

    def joined(self, features):
        return self.scale * sum(head(features) for head in self.heads)

    def loss(self, step):
        return cross_entropy(self.joined(step.forward(step.labeled).features), step.labels).mean()

    def predict_logits(self, texts):
        return self.joined(self.network.predict(texts).features)


class Bag(Network):
    def __init__(self, profile, classes, words):
        super().__init__(profile, classes, 16)
        self.words, self.table = words, nn.Embedding(len(words) + 1, 16)

    def read(self, texts):
        return [np.array([self.words.get(word, 0) for word in text.split()] or [0]) for text in texts]

    def forward(self, states):
        features = states.holding(self.table(states.values)).pool()
        return Output(features, self.head(features))


class Words(NeuralMethod):
    name = "words"

    def pretrained_models(self):
        return []

    def make_network(self, task):
        seen = sorted({word for text in task.labeled.texts + task.unlabeled.texts for word in text.split()})
        return Bag(task.profile, len(task.classes), {word: i + 1 for i, word in enumerate(seen)})


class Pair(NeuralMethod):
    """The profile's network teaches a bag of words, on two augmentations and on the pool's surest texts."""

    name = "pair"

    def named_augmenters(self):
        return {"weak": "noise", "strong": "tfidf"}

    def start(self, task):
        self.words = {word: i + 1 for i, word in enumerate(sorted(set(" ".join(task.unlabeled.texts).split())))}
        self.student = Bag(task.profile, len(task.classes), self.words)

    def loss(self, step):
        other = step.using(self.student)
        loss = sum(cross_entropy(each.forward(each.labeled).logits, step.labels).mean() for each in (step, other))
        guess = step.guess(step.augmented(by="weak")).probabilities
        confidence, labels = step.all_unlabeled().probabilities.max(1)
        rows = confidence.topk(8).indices
        step.report(labels[rows], rows=rows)
        loss = loss + cross_entropy(other.forward(other.chosen(rows)).logits, labels[rows]).mean()
        return loss + cross_entropy(other.forward(other.augmented(by="strong")).logits, guess).mean()

    def predict_logits(self, texts):
        return self.student.predict(texts).logits


@pytest.mark.parametrize("kind", [Heads, Words, Pair])
def test_it_learns_and_a_saved_copy_predicts_alike(kind, quick, encoder, monkeypatch):
    check_method(kind, encoder=encoder)
    method, test = (
        fitted(kind(steps=80, head_rate=0.02, learning_rate=0.02, labeled_noise=0.2), quick)[0],
        toy_texts(20, 5),
    )
    found = method.predict_proba(test.texts)
    assert (found.argmax(1) == test.labels).mean() > 0.6
    Model(method, list("abc")).save("model.sstc")
    monkeypatch.setattr(registry, "discover", lambda _: {kind.name: kind})
    assert load_model("model.sstc").predict_proba(test.texts) == pytest.approx(found, abs=1e-6)


def test_modules_and_parameters_from_start_move(quick):
    method = fitted(Heads(steps=5), quick)[0]
    assert not torch.equal(method.heads[1].weight, method._at_first[0])
    assert method.scale != method._at_first[1]


def test_a_module_with_an_optimiser_of_its_own_is_left_to_it(quick):
    class Own(Heads):
        def start(self, task):
            super().start(task)
            self.optimizer = torch.optim.SGD(self.heads[1].parameters(), 0.1)

    method = fitted(Own(steps=5), quick)[0]
    assert torch.equal(method.heads[1].weight, method._at_first[0])


def test_a_module_made_in_the_loss_trains_and_check_says_that_it_cannot_be_saved(quick, encoder):
    class Late(Heads):
        def start(self, task):
            self.task = task

        def loss(self, step):
            if step.number == 0:
                Heads.start(self, self.task)
            return super().loss(step)

    method = fitted(Late(steps=5), quick)[0]
    assert not torch.equal(method.heads[1].weight, method._at_first[0])
    with pytest.raises(AssertionError, match=r"Make every module in make_network\(\) or start\(\)"):
        check_method(Late, encoder=encoder)


@pytest.mark.parametrize("kind", [Heads, Pair])
def test_a_resumed_run_has_all_its_modules(kind, quick, tmp_path, monkeypatch):
    def interrupt(activity, done, _):
        if activity.startswith("Training") and done == 3:
            raise KeyboardInterrupt

    monkeypatch.setenv("SSTC_BENCH_CHECKPOINT_SECONDS", "0")
    with controlled(0, 1), progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        kind(steps=8).fit(replace(toy_task(quick), checkpoint=tmp_path / "state"))
    with controlled(0, 1):
        (resumed := kind(steps=8)).fit(task := replace(toy_task(quick), checkpoint=tmp_path / "state"))
    assert task.journal.notes["resumed_at_step"] == 3
    assert np.array_equal(resumed.predict_proba(noisy_frame(4, 7).text.tolist()), predictions(kind(steps=8), quick))


def test_the_best_dev_step_restores_every_module(quick):
    dev = toy_texts(10, 3)
    task = replace(toy_task(quick), dev=replace(dev, labels=(dev.labels + 1) % 3))
    (method := Heads(steps=40)).fit(task)
    accuracy = (method.predict_proba(task.dev.texts).argmax(1) == task.dev.labels).mean()
    assert accuracy == max(score for _, score in task.journal.curves["dev_accuracy"])


def test_each_augmenter_is_named_and_a_loss_that_needs_the_pool_says_so(quick):
    assert Pair().adopt(quick).describe() == {"weak": "noise", "strong": "TF-IDF word replacement"}
    Pair(steps=2).fit(task := replace(toy_task(quick), unlabeled=Unlabeled()))
    assert "supervised loss alone" in task.journal.notes["empty_pool"]
