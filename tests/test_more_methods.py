"""The rules of SAT, CEST, SALNet, FLiText, VAMPIRE, Delta-training and the record holders, worked out on paper."""

from dataclasses import replace
from math import exp, inf, log

import numpy as np
import pytest
import torch
from torch import tensor
from toys import fitted, toy_frame

from sstc_bench import label, load_model, run
from sstc_bench.augment import Augmenter, augmenters
from sstc_bench.features import embed
from sstc_bench.method import Labeled, Task, Unlabeled
from sstc_bench.models import masked_words
from sstc_bench.plugins.calling import controlled
from sstc_bench.plugins.contract import SHARED, TOPICS, toy_task, toy_texts
from sstc_bench.storage import cache
from sstc_bench.training import AverageMargins, bald
from sstc_methods import cest, deltatrain, flitext, jointmatch, marginmatch, multimatch, salnet, sat, vampire
from sstc_methods.tapt import TAPT


def test_sat_tells_the_milder_variant_even_where_both_losses_round_to_zero():
    logits = tensor([[[30.0, 0, 0], [40, 0, 0]], [[0, 40, 0], [0, 30, 0]], [[1, 1, 2], [1.2, -5, 2]]])
    # The last text's label has the probabilities 1 / (1 + 2/e) = 0.58 and 1 / (1 + e^-0.8 + e^-7) = 0.69.
    assert sat.milder_of(logits, tensor([0, 1, 2])).tolist() == [1, 0, 1]


def test_sat_s_scorer_loss():
    found = sat.scorer_loss(tensor([[0.9, 0.1], [-0.2, 0.5]]), tensor([0, 1]))
    assert float(found) == pytest.approx(log(exp(0.1) + exp(-0.2)) - 0.7, abs=1e-6)


def test_sat_trains_only_the_rows_whose_weak_view_is_confident():
    logits = tensor([[[0.5, 0.5], [0.95, 0.05]], [[0.6, 0.4], [0.01, 0.99]]]).log()
    loss, labels, kept = sat.consistency_loss(logits, tensor([1, 0]), 0.9)
    assert (float(loss), labels[0], kept.tolist()) == (pytest.approx(-log(0.5) / 2), 0, [True, False])


class Garbler(Augmenter):
    def __call__(self, texts, variant=0):
        return [" ".join(words.split()[0] for words in TOPICS.values())] * len(texts)  # of every class alike


@pytest.mark.parametrize("chooser", ["scorer", "classifier"])
@pytest.mark.parametrize("garbled", [0, 1])
def test_sat_s_chooser_avoids_an_augmenter_that_returns_noise(chooser, garbled, quick, monkeypatch):
    monkeypatch.setattr(augmenters, "TfidfReplacement", Garbler)
    roles = dict.fromkeys(("weak_augmenter", "augmenter"), "noise") | {
        ("weak_augmenter", "augmenter")[garbled]: "tfidf"
    }
    method, _ = fitted(sat.SAT(steps=80, chooser=chooser, noise=0.1, weight=0, **roles), quick)
    texts = toy_texts(10, 4).texts
    own, noise = (method.network.predict(each).features for each in (texts, Garbler()(texts)))
    views = torch.stack([noise, own] if garbled == 0 else [own, noise], 1)
    assert (method.mildness(own, views).argmax(1) != garbled).float().mean() > 0.7


def test_cest_s_loss_and_its_slope_are_continuous_at_a_tenth():
    p = tensor([0.5, 0.10001, 0.09999, 0.02], dtype=torch.float64, requires_grad=True)
    losses = cest.robust_loss(torch.stack([p, 1 - p], 1).log(), tensor([0] * 4))
    losses.sum().backward()
    assert losses.tolist() == pytest.approx([log(2), log(10), log(10), 0.8 + log(10)], abs=1e-3)
    assert p.grad.tolist() == pytest.approx([-2, -10, -10, -10], abs=1e-2)


@pytest.mark.parametrize(("noise", "has_doubt"), [(0.0, False), (0.5, True)])
def test_cest_has_doubt_only_where_there_is_noise(quick, noise, has_doubt):
    method, task = fitted(cest.CEST(steps=20, noise=noise, head_dropout=noise), quick)
    assert sum(len(rows) for _, _, rows, _ in task.journal.pseudo_labels) > 0
    assert (method._variance.max() > 1e-9) == has_doubt


def test_bald_is_the_disagreement_between_passes():
    passes = tensor([[[0.3, 0.7], [1.0, 0.0]], [[0.3, 0.7], [0.0, 1.0]]])
    assert bald(passes).tolist() == pytest.approx([0, log(2)], abs=1e-6)


def test_cest_s_partners_are_the_most_reliable_other_rows():
    z, labels, variance = tensor([[0.0], [1], [2], [9], [0.5]]), tensor([0, 0, 0, 0, 1]), tensor([1.0, 2, 3, 4, 5])
    pulls = [(1 + 4) / 2, (1 + 1) / 2, (4 + 1) / 2, (81 + 64) / 2, 0]
    pushes = [0.25, 0.25, 0, 0, 0.25]
    assert float(cest.neighbour_loss(z, labels, variance)) == pytest.approx((sum(pulls) + sum(pushes)) / 10)


def test_cest_draws_each_class_without_replacement_and_never_a_text_of_no_weight():
    drawn = cest.draw_by_class(np.array([1, 1, 1, 0, 1.0]), np.array([0, 0, 0, 1, 1]), 2, np.random.default_rng(0))
    assert (len(set(drawn[:2]) & {0, 1, 2}), drawn[2:].tolist()) == (2, [4])


def test_salnet_s_entries_add_up_and_stay_with_the_better_class():
    texts = [("goal the cup win team more", 0, 2), ("team win cup goal", 0, 2), ("goal cup win team", 1, 3)]
    texts += [("rain rain fog the", 1, 9), ("rain fog snow", 1, 1)]
    found = salnet.lexicons([(text.split(), c, score) for text, c, score in texts], 2, 50)
    assert found == [[{"goal", "cup", "win", "team"}], [{"rain", "fog", "snow"}]]


@pytest.mark.parametrize(
    ("words", "first", "second", "expected"),
    [
        ("abc", 0.95, 0.2, 0),  # three words match, and one classifier is sure
        ("abc", 0.8, 0.8, -1),
        ("efgh", 0.8, 0.8, 1),  # four words match
        ("abcdefgh", 0.5, 0.5, -1),  # of both classes
        ("z", 0.05, 0.08, 1),  # both classifiers are sure
        ("z", 0.05, 0.2, -1),
    ],
)
def test_salnet_s_three_rules(words, first, second, expected):
    guesses = (np.array([p, 1 - p]) for p in (first, second))
    assert salnet.label_of(set(words), [[frozenset("abcd")], [frozenset("efgh")]], *guesses, 0.9) == expected


def test_an_empty_class_does_not_block_salnet():
    assert salnet.balanced(np.array([2, 0, -1, 0, 0, 2])).tolist() == [1, 3, 0, 5]


def test_planted_words_fill_salnet_s_lexicons(quick, monkeypatch):
    made, lexicons = [], salnet.lexicons
    monkeypatch.setattr(salnet, "lexicons", lambda *given: made.append(lexicons(*given)) or made[-1])
    random, topics = np.random.default_rng(0), [words.split()[:5] for words in TOPICS.values()]
    words = [[*random.choice(topics[row % 3], 4, False), *random.choice(SHARED.split(), 8)] for row in range(230)]
    texts = [" ".join(random.permutation(each)) for each in words]
    task = Task(list(TOPICS), Labeled(texts[:30], np.arange(30) % 3), Unlabeled(texts[30:]), profile=quick)
    with controlled(0, 1):
        salnet.SALNet(steps=120, rounds=2).fit(task)
    words = [{word for entry in entries for word in entry} - set(SHARED.split()) for entries in made[-1]]
    assert all(found <= set(planted) for found, planted in zip(words, topics, strict=True))
    # A third of a text's words are planted. A class may be known by its lack of the others', and get few entries.
    assert np.mean([word not in SHARED.split() for entries in made[-1] for entry in entries for word in entry]) > 0.45


def test_flitext_pairs_every_second_layer():
    assert [flitext.paired_layers(list(range(1, n + 1))) for n in (12, 2)] == [[6, 8, 10, 12], [1, 1, 1, 2]]


def test_flitext_s_inspirer_gets_no_gradient_from_the_cnn_and_is_not_kept(quick):
    class Watched(flitext.FLiText):
        def loss(self, step):
            seen.append(self.inspirer.head[0].weight.detach().clone())
            return super().loss(step)

    seen = []
    method, _ = fitted(Watched(steps=10, inspiring=0.5), quick)
    assert [torch.equal(seen[step], seen[-1]) for step in (4, 5)] == [False, True]
    assert not hasattr(method, "inspirer")
    assert method.predict_proba(["rain"]).shape == (1, 3)


def test_vampire_s_terms():
    mean, log_variance = tensor([[1.0, 0]]), tensor([[0, log(4)]])
    assert vampire.kl_from_prior(mean, log_variance).item() == pytest.approx(0.5 + (4 - log(4) - 1) / 2)
    found = vampire.reconstruction_loss(tensor([[2.0, 0, 1]]), tensor([[0.5, 0.25, 0.25]]).log())
    assert found.item() == pytest.approx(4 * log(2))


def test_vampire_s_topics_separate_disjoint_vocabularies(quick):
    random, topics = np.random.default_rng(0), [words.split() for words in TOPICS.values()]
    texts = [" ".join(random.choice(topics[row % 3], 8)) for row in range(300)]
    with controlled(0, 1):
        method = vampire.Vampire(steps=300, topics=8, pretraining=1, head_rate=0.02)
        method.fit(replace(toy_task(quick), unlabeled=Unlabeled(texts)))
    counts = method.network.counts(method.network.batch(method.network.read(texts), 0, None))
    theta = method.mean(method.encode(counts)[1]).softmax(1).detach()
    nearest = torch.cdist(theta, theta.view(100, 3, -1).mean(0)).argmin(1)
    assert (nearest == torch.arange(300) % 3).float().mean() > 0.95


def test_delta_training_moves_only_disputed_texts():
    pretrained, random = np.eye(2)[[[0, 0, 1, 1], [0, 1, 1, 1]]], np.eye(2)[[[1, 1, 1, 0], [1, 1, 1, 0]]]
    assert deltatrain.disputed(pretrained, random).tolist() == [True, False, False, True]
    assert not deltatrain.disputed(random, random).any()


def test_a_label_that_has_only_just_flipped_has_a_negative_average_margin():
    table, row = AverageMargins(2, 3), tensor([1])
    assert table.update(row, tensor([[4.0, 1, -2]]))[0].tolist() == pytest.approx([2.991, -2.991, -5.982])
    table.update(row, tensor([[4.0, 1, -2]]))
    assert table.update(row, tensor([[0.0, 5, -2]]))[0, 1].item() == pytest.approx(-0.338, abs=1e-3)
    assert not table.table[0].any()


def test_marginmatch_without_its_gate_keeps_what_flexmatch_keeps(quick):
    class Watched(marginmatch.MarginMatch):
        def weigh(self, step, guess):
            labels, mask = super().weigh(step, guess)
            passed.append(int(mask.sum()))
            return labels, mask

    refused = []
    for gamma in (-1e9, 1.0):
        passed = []
        _, task = fitted(Watched(steps=20, decoys=0, gamma=gamma), quick)
        refused.append(sum(passed) - sum(len(rows) for _, _, rows, _ in task.journal.pseudo_labels))
    assert refused[0] == 0 < refused[1]


def test_multimatch_s_table_of_weights():
    labels = tensor([[1, 1], [1, 2], [1, 2], [1, 1], [1, 2], [1, 1], [1, 1]])
    sure = tensor([[1, 1], [1, 1], [1, 0], [0, 1], [0, 1], [0, 0], [1, 1]]).bool()
    passes = tensor([[0, 1]] * 6 + [[0, 0]]).bool()
    taught, weights = multimatch.targets(labels, sure, passes, 3.0)
    assert (weights.tolist(), taught[weights > 0].tolist()) == ([1, 0, 3, 3, 3, 0, 0], [1, 1, 1, 2])
    assert all(head not in others for head, others in enumerate(multimatch.OTHERS))


def test_multimatch_s_least_margin_is_by_class_and_may_be_negative():
    table = tensor([[[0, 0, -1.0], [0, 0, 19]], [[5, 5, inf], [5, 5, inf]]])
    assert multimatch.least_margins(table - 1, tensor([[2, 2], [2, 0]])).tolist() == pytest.approx([0, 0, -1])


def test_jointmatch_s_thresholds_and_four_cases():
    assert jointmatch.thresholds(tensor([0.5, 0.25, 0.25]), 0.98).tolist() == pytest.approx([0.98, 0.49, 0.49])
    own, other = tensor([True, True, False, False]), tensor([True, False, True, False])
    assert jointmatch.cross_weights(other, own != other, 0.9).tolist() == pytest.approx([0.1, 0, 0.9, 0])


def test_masking_follows_bert_s_shares():
    torch.manual_seed(0)
    ids, special = torch.full((200, 500), 7), (torch.arange(500) < 100).expand(200, -1)
    hidden, chosen = masked_words.hide_words(ids, special, 3, 10**6)
    assert not (chosen & special).any()
    assert torch.equal(hidden[~chosen], ids[~chosen])
    shares = [chosen.sum() / 80_000, (hidden[chosen] == 3).float().mean(), (hidden[chosen] == 7).float().mean()]
    assert shares == pytest.approx([0.15, 0.8, 0.1], abs=0.01)


def test_tapt_learns_from_training_texts_alone_and_once(data, encoder, own_cache, monkeypatch):
    read, pretrain = [], masked_words.pretrain
    monkeypatch.setattr(masked_words, "pretrain", lambda *given: read.append(given[1]) or pretrain(*given))
    settings = {"tapt.steps": 3, "tapt.adapt_steps": 2}
    run("tapt", data, encoder=encoder, profile="quick", seeds=2, baseline=None, settings=settings, out="out")
    (texts,) = read  # each seed has the same training texts
    assert set(texts) == {line.rpartition(",")[0] for line in (data / "train.csv").read_text().splitlines()[1:]}


def test_tapt_adapts_every_view_and_its_saved_model_outlives_the_cache(strong, views, own_cache):
    method, _ = fitted(TAPT(steps=2, adapt_steps=3, adapt_rate=1e-2), strong)
    change = np.abs(embed(["rain goal"], method.network.profile) - embed(["rain goal"], strong))[0]
    assert min(change[:32].max(), change[32:].max()) > 1e-3
    settings = {"tapt.steps": 5, "tapt.adapt_steps": 3, "tapt.adapt_rate": 1e-2}
    made = label(toy_frame(8), method="tapt", views=views, folds=0, settings=settings, save_model="m.sstc")
    expected = made.model.predict_proba(["rain goal"])
    cache.clear()
    assert load_model("m.sstc").predict_proba(["rain goal"]) == pytest.approx(expected, abs=1e-5)
