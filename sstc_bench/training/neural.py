"""The bases of neural methods. They own the loop and the budget; a subclass writes `loss`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from sstc_bench.augment import NOISE, Augmenter, BackTranslation, Given, get_augmenter
from sstc_bench.features import check_encoder
from sstc_bench.method import Method, Task
from sstc_bench.models.output import Tensor
from sstc_bench.settings import Count, Positive, Range, Rate, SearchSpace, Share, Size, Weight
from sstc_bench.training.losses import binary_cross_entropy, cross_entropy
from sstc_bench.training.step import NoUnlabeledError, Step

if TYPE_CHECKING:
    from sstc_bench.training.feed import Feed
    from sstc_bench.training.network import Network


class NeuralBase(Method):
    """The network, trained on the labelled texts. The defaults below are the `laptop` profile's."""

    steps: Size = 50
    """Updates in a run."""
    labeled_batch: Count = 8
    """Texts in a class-balanced batch. It never has fewer than one per class."""
    learning_rate: Weight = 1e-4
    """AdamW's rate for the layers that train, or for the adapter in a profile that has none."""
    adapter_rate: Weight = 3e-4
    """AdamW's rate for the adapter, where it stands beside layers that train."""
    head_rate: Positive = 3e-3
    """AdamW's rate for the head, and for all that trains from scratch."""
    weight_decay: Weight = 0.01
    """AdamW's weight decay."""
    warmup: Rate = 0.1
    """The share of the run in which the rates rise."""
    decay: bool | Literal["cosine"] = True
    """After the warm-up, the rates fall to zero in a straight line, or to a fifth on FixMatch's cosine."""
    layer_decay: Share = 1.0
    """Each layer, from the top one down to the embeddings, trains at this share of the rate above it."""
    dev_every: Count = 0
    """Steps between two scorings of the dev texts. 0 scores them 20 times in a run."""
    dev_patience: Count = 0
    """Stop after this many scorings of the dev texts without a gain. 0 never stops early."""
    dropout: Rate = 0.0
    """Dropout in the layers that train."""
    attention_dropout: Rate = 0.0
    """Dropout of their attention weights."""
    labeled_noise: Rate = 0.6
    """Noise on labelled inputs, which regularises the baseline and the others alike."""

    profile_defaults = {
        "quick": {"steps": 200, "labeled_batch": 32, "learning_rate": 3e-4},
        "paper": {
            "steps": 20_000,
            "labeled_batch": 0,
            "learning_rate": 1e-5,
            "head_rate": 1e-3,
            "warmup": 0.0,
            "decay": False,
            "dropout": 0.1,
            "attention_dropout": 0.1,
            "labeled_noise": 0.0,
        },
    }

    search_space: ClassVar[SearchSpace] = {
        "learning_rate": Range(5e-5, 5e-4, log=True),  # below it, layers hardly train
        "head_rate": Range(1e-4, 1e-2, log=True),
        "labeled_noise": Range(0.0, 0.9),
    }

    brief = {"steps": 12}
    switched_off = {"layer_decay": 1.0, "dev_every": 0, "dev_patience": 0}
    idle_without_dev = dict.fromkeys(("dev_every", "dev_patience"), "there are no dev labels")

    network: Network

    def loss(self, step: Step) -> Tensor:
        """Return the number to minimise at this step."""
        loss = binary_cross_entropy if self.network.several_labels else cross_entropy
        return loss(step.forward(step.labeled).logits, step.labels).mean()

    def make_network(self, task: Task) -> Network:
        """Make a new network: the profile's, unless you return another."""
        from sstc_bench.training.profile_networks import build_network

        return build_network(task.profile, len(task.classes), self.dropout, self.attention_dropout)

    def start(self, task: Task) -> None:
        """Set up whatever `loss` remembers. Modules and parameters among the attributes are trained and saved."""

    def predict_logits(self, texts: Sequence[str]) -> Tensor:
        """Return the logits that predict, with dropout and gradients off. Override it to join heads or networks."""
        return self.network.predict(texts).logits

    def new_network(self, task: Task) -> Network:
        """Return a network from `make_network`, ready to train. Call it in `start` for a second one."""
        from sstc_bench.models import hardware

        network = self.make_network(task).to(hardware.device())
        if task.several_labels:
            network.several_labels = True  # only then does a saved model hold it
        network.fit_to(task)
        return network.train()

    def fit(self, task: Task) -> None:
        import torch

        from sstc_bench.training.feed import Feed
        from sstc_bench.training.loop import Loop

        self.adopt(task.profile)
        torch.manual_seed(task.seed)
        self.network = self.new_network(task)
        feed = Feed(task, self.steps, self.labeled_batch, self.labeled_noise)
        self._add_unlabeled(feed, task)
        self.start(task)
        Loop(self, task, self.network, feed).run()

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        from sstc_bench.training.held import evaluating

        if not len(texts):
            return np.zeros((0, self.network.classes), np.float32)
        with evaluating(vars(self)):
            logits = self.predict_logits(texts)
        return (logits.sigmoid() if self.network.several_labels else logits.softmax(1)).cpu().numpy()

    def represent(self, texts: Sequence[str]) -> np.ndarray:
        return self.network.predict(texts).features.cpu().numpy()

    def prepare(self) -> None:
        if self.profile.encoder in self.pretrained_models():
            check_encoder(self.profile)

    def describe(self) -> dict[str, str]:
        """Say if it takes `laptop`'s own rates, since the rivals in its table may have been tuned."""
        own = type(self).profile_defaults.get("laptop", {}) | self.given
        takes_them = self.profile.name == "laptop" and self.learning_rate == NeuralBase.learning_rate
        return {"rates": "not tuned in laptop"} if takes_them and "learning_rate" not in own else {}

    def idle_settings(self) -> dict[str, str]:
        idle = {} if self._overrides("make_network") else self.idle_dropout()
        if self.profile.trained_layers == 0:
            idle["layer_decay"] = f"{self.profile.name} trains no layer"
        if self.profile.trained_layers == 0 or self.profile.layer_share == 1:
            idle["adapter_rate"] = f"{self.profile.name} has no adapter beside trained layers"
        return idle

    def idle_dropout(self) -> dict[str, str]:
        """Return the dropout settings if they have no effect on the profile's network."""
        if self.profile.trained_layers != 0:
            return {}
        return dict.fromkeys(("dropout", "attention_dropout"), f"{self.profile.name} trains no layer that has dropout")

    def get_state(self) -> dict[str, Any]:
        from sstc_bench.training import held, saving

        learned = super().get_state()
        needs_more = len(held.parts(learned)) > 1 or self._overrides("make_network", "predict_logits", "predict_proba")
        return saving.pack(learned, needs_more, self.saved_types)

    def set_state(self, state: dict[str, Any]) -> None:
        from sstc_bench.training import held, saving

        task = saving.placeholder_task(state["classes"], self.profile)
        self.network = self.make_network(task).eval()
        if state.get("held"):
            self.start(task)
        vars(self).update(saving.values_of(state))
        saving.restore(vars(self), state)
        held.rest(vars(self))

    def _overrides(self, *names: str) -> bool:
        return any(getattr(type(self), name) is not getattr(NeuralBase, name) for name in names)

    # For the loop.

    def _add_unlabeled(self, feed: Feed, task: Task) -> None:
        """Give the feed its unlabelled batches. A network of the labels alone takes none."""

    def ramp(self, progress: float) -> float:
        return 1.0

    def objective(self, step: Step) -> Tensor:
        return self.loss(step)


class NeuralMethod(NeuralBase):
    """The same network and budget, with unlabelled batches and an augmenter."""

    unlabeled_batch: Size = 24
    """Texts in an unlabelled batch."""
    augmenter: str = NOISE
    """noise, tfidf, synonyms, backtranslation, given, or the path of a file of paraphrases."""
    noise: Rate = 0.6
    """The share of features or tokens that the noise augmenter drops."""
    translators: str = "de"
    """For back-translation: languages or models, with commas."""
    ramp_start: Share = 0.0
    """The share of the run after which the unlabelled terms begin."""
    ramp_end: Share = 0.2
    """The share of the run at which they have their full weight."""

    profile_defaults = {
        "quick": {"unlabeled_batch": 128},
        "paper": {
            "unlabeled_batch": 16,
            "noise": 0.5,
            "augmenter": "backtranslation",
            "ramp_start": 0.0,
            "ramp_end": 0.0,
        },
    }

    # At a lower rate the head hardly leaves the labels' solution, so a search could switch the unlabelled terms off.
    search_space: ClassVar[SearchSpace] = {"head_rate": Range(1e-3, 1e-2, log=True), "noise": Range(0.3, 0.9)}

    @property
    def uses_unlabeled(self) -> bool:
        return True

    def named_augmenters(self) -> dict[str, str]:
        """Return each augmenter that `loss` asks for, by the role that it plays, as in `step.augmented(by="weak")`."""
        return {"augmenter": self.augmenter} if self.uses_unlabeled else {}

    @cached_property
    def _rewriters(self) -> dict[str, Augmenter | None]:
        """None stands for noise."""
        return {role: get_augmenter(name, self.translators) for role, name in self.named_augmenters().items()}

    def prepare(self) -> None:
        for rewriter in filter(None, self._rewriters.values()):
            rewriter.check()
        super().prepare()

    def describe(self) -> dict[str, str]:
        augmenters = {role: each.description if each else NOISE for role, each in self._rewriters.items()}
        return augmenters | super().describe()

    def resources(self) -> dict[str, str]:
        return {
            name if role == "augmenter" else f"{role} {name}": digest
            for role, rewriter in self._rewriters.items()
            for name, digest in (rewriter.resources() if rewriter else {}).items()
        }

    def pretrained_models(self) -> list[str]:
        rewriters = filter(None, self._rewriters.values())
        return [*super().pretrained_models(), *(name for each in rewriters for name in each.pretrained_models())]

    def paraphrase_columns(self, available: Sequence[str]) -> list[str]:
        given = [each for each in self._rewriters.values() if isinstance(each, Given)]
        return list(dict.fromkeys(name for each in given for name in each.columns(available)))

    def idle_settings(self) -> dict[str, str]:
        idle, rewriters = super().idle_settings(), self._rewriters.values()
        if not self.uses_unlabeled:
            unused = ("unlabeled_batch", "augmenter", "noise", "translators", "ramp_start", "ramp_end")
            return idle | dict.fromkeys(unused, "it uses no unlabelled text")
        if not any(isinstance(each, BackTranslation) for each in rewriters):
            idle["translators"] = "nothing is back-translated"
        if self.augmenter not in self.named_augmenters().values():
            idle["augmenter"] = "it rewrites no text" if not any(rewriters) else "it has augmenters of its own"
        if rewriters and all(rewriters):
            idle["noise"] = "its augmenter rewrites texts, and only step.noisy() adds noise"
        return idle

    def _add_unlabeled(self, feed: Feed, task: Task) -> None:
        self._pool_is_empty, self._needs_pool = not len(task.unlabeled), False
        if self.uses_unlabeled:
            feed.add_unlabeled(self.unlabeled_batch, self._rewriters, self.noise)

    def ramp(self, progress: float) -> float:
        if progress >= self.ramp_end:
            return 1.0
        return 0.0 if progress <= self.ramp_start else (progress - self.ramp_start) / (self.ramp_end - self.ramp_start)

    def objective(self, step: Step) -> Tensor:
        """Return the loss. With an empty pool, the method's terms on labelled texts still train.

        They are its loss with the ramp at zero. A loss that reads the pool even then gives way to the supervised one.
        """
        if not (self._pool_is_empty and self.uses_unlabeled):
            return self.loss(step)
        if not self._needs_pool:
            try:
                return self.loss(replace(step, ramp=0.0))
            except NoUnlabeledError:
                self._needs_pool = True
                step.feed.task.note(empty_pool="trained on the supervised loss alone")
        return NeuralBase.loss(self, step)
