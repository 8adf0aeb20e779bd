"""The settings that other papers' recipes need."""

from dataclasses import replace

import numpy as np
import pytest
from toys import fitted

from sstc_bench.plugins.contract import toy_task, toy_texts
from sstc_bench.profiles import get_profile
from sstc_bench.runs.run import method_identity
from sstc_bench.training import NeuralBase, NeuralMethod
from sstc_bench.training.loop import rate_factor


class Plain(NeuralBase):
    name = "plain"


def test_the_cosine_is_that_of_fixmatch():
    factors = [rate_factor(step, 110, 1 / 11, "cosine") for step in (4, 10, 60, 110)]
    assert factors == pytest.approx([0.5, 1, 0.77301, 0.19509], abs=1e-5)  # cos(7 pi / 32) and cos(7 pi / 16)
    assert [Plain(decay=text).decay for text in ("cosine", "true", "false")] == ["cosine", True, False]


def test_each_layer_moves_by_its_share_of_the_one_above(encoder):
    """Adam's first step moves a weight by exactly its rate."""
    profile, settings = get_profile("paper", encoder), {"steps": 1, "weight_decay": 0, "layer_decay": 0.5}
    before, after = (
        fitted(Plain(learning_rate=rate, **settings), profile)[0].network.layers.stack for rate in (0, 0.1)
    )

    def moved(old, new):
        return max((a - b).abs().max().item() for a, b in zip(old.parameters(), new.parameters(), strict=True))

    downwards = [[*reversed(stack.layers), stack.embeddings] for stack in (before, after)]
    assert list(map(moved, *downwards)) == pytest.approx([0.05 / 2**i for i in range(len(after.layers) + 1)], rel=0.01)


@pytest.mark.parametrize(("patience", "steps", "best"), [(0, [3, 6, 9, 12, 15, 16], 16), (2, [3, 6, 9, 12], 9)])
def test_dev_is_scored_as_often_as_asked_until_patience_runs_out(quick, patience, steps, best):
    dev, right = toy_texts(2, 3), iter([2, 4, 4, 3, 5, 6])

    class Scripted(Plain):
        def predict_proba(self, texts):
            return np.eye(3)[(dev.labels + (np.arange(6) >= next(right))) % 3]

    Scripted(steps=16, dev_every=3, dev_patience=patience).fit(task := replace(toy_task(quick), dev=dev))
    assert [step for step, _ in task.journal.curves["dev_accuracy"]] == steps
    assert task.journal.notes["best_dev_step"] == best
    assert task.journal.notes.get("stopped_at_step") == (12 if patience else None)


def test_an_optional_setting_is_part_of_an_id_only_when_it_is_on(quick):
    off, on = (method_identity(Plain(layer_decay=each).adopt(quick))["settings"] for each in (1, 0.5))
    assert not {"layer_decay", "dev_every", "dev_patience"} & set(off)
    assert on == off | {"layer_decay": 0.5}


def test_given_paraphrases_take_turns_and_belong_to_the_batch_s_texts(quick):
    task, seen = toy_task(quick), []
    texts = [*task.labeled.texts, *task.unlabeled.texts]
    columns = {"aug_0": {text: text for text in texts}, "aug_1": dict.fromkeys(texts, "rain")}

    class Watching(NeuralMethod):
        name = "watching"

        def loss(self, step):
            seen.append(step.augmented().values.allclose(step.unlabeled.values, atol=1e-4))
            return super().loss(step)

    Watching(steps=4, augmenter="given").fit(replace(task, paraphrases=columns))
    assert seen == [True, False, True, False]
