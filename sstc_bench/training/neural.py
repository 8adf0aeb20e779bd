"""The base classes of neural methods. They provide the network and the training loop; a subclass writes `loss`."""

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
    """A neural method that trains on the labelled texts alone. The defaults below are the `laptop` profile's."""

    steps: Size = 50
    """How many gradient updates a run makes."""
    labeled_batch: Count = 8
    """Texts in a labelled batch. The batch is class-balanced, and has at least one text per class."""
    learning_rate: Weight = 1e-4
    """AdamW's learning rate for the encoder's layers, or for the adapter if the profile trains no layer."""
    adapter_rate: Weight = 3e-4
    """AdamW's learning rate for the adapter, in a profile that also trains layers."""
    head_rate: Positive = 3e-3
    """AdamW's learning rate for the head, and for any other weights that train from scratch."""
    weight_decay: Weight = 0.01
    """AdamW's weight decay."""
    warmup: Rate = 0.1
    """The share of the run over which the learning rates rise from zero."""
    decay: bool | Literal["cosine"] = True
    """After the warm-up, true lowers the learning rates linearly to zero, and cosine to a fifth as in FixMatch."""
    layer_decay: Share = 1.0
    """Layer-wise decay: each layer's learning rate is this share of that of the layer above it."""
    dev_every: Count = 0
    """Steps between two evaluations on the dev texts. 0 evaluates 20 times in a run."""
    dev_patience: Count = 0
    """Stop after this many evaluations on the dev texts without a gain. 0 never stops early."""
    dropout: Rate = 0.0
    """Dropout in the layers that train."""
    attention_dropout: Rate = 0.0
    """Dropout of the attention weights in the layers that train."""
    labeled_noise: Rate = 0.6
    """The share of a labelled text's features or tokens that is dropped at random, as regularisation."""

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
    """The network that is trained. It exists from `start` on."""

    def loss(self, step: Step) -> Tensor:
        """Return the number to minimise at this step. The default is the cross-entropy of the labelled batch.

        Args:
            step: This step's batches, and ways to run the network on them.
        """
        loss = binary_cross_entropy if self.network.several_labels else cross_entropy
        return loss(step.forward(step.labeled).logits, step.labels).mean()

    def make_network(self, task: Task) -> Network:
        """Make an untrained network. Override it to use another than the profile's.

        Args:
            task: The run's task, for its profile and its classes.
        """
        from sstc_bench.training.profile_networks import build_network

        return build_network(task.profile, len(task.classes), self.dropout, self.attention_dropout)

    def start(self, task: Task) -> None:
        """Make what `loss` needs, before the first step. Modules among the attributes are trained and saved.

        It is also called, with a placeholder task, when a saved model is opened.

        Args:
            task: The run's task.
        """

    def predict_logits(self, texts: Sequence[str]) -> Tensor:
        """Return the logits for a prediction. Override it to combine several heads or networks.

        Args:
            texts: The texts to classify. Dropout and gradients are already off.
        """
        return self.network.predict(texts).logits

    def new_network(self, task: Task) -> Network:
        """Return a further network from `make_network`, ready to train. Call it in `start`.

        Args:
            task: The run's task.
        """
        from sstc_bench.models import hardware

        network = self.make_network(task).to(hardware.device())
        if task.several_labels:
            network.several_labels = True  # set only here, so that a saved single-label model has no such attribute
        network.fit_to(task)
        return network.train()

    def fit(self, task: Task) -> None:
        from sstc_bench.models import hardware
        from sstc_bench.training.feed import Feed
        from sstc_bench.training.loop import Loop

        self.adopt(task.profile)
        hardware.seed_torch(task.seed)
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
        """Note if the method runs at `laptop`'s shared learning rate, since others in its table may have tuned ones."""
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
        """Add the unlabelled batches to the feed. A supervised method needs none."""

    def ramp(self, progress: float) -> float:
        return 1.0

    def objective(self, step: Step) -> Tensor:
        return self.loss(step)


class NeuralMethod(NeuralBase):
    """A method that trains the profile's network on labelled and unlabelled batches. A subclass writes `loss`.

    All such methods share the network, the optimiser and the number of steps. The defaults shown are those of the
    profile `laptop`; `sstc-bench list NAME --profile quick` shows another's.

    Examples:
        >>> from sstc_bench import check_method
        >>> from sstc_bench.training import NeuralMethod, cross_entropy, entropy
        >>> class MinEntropy(NeuralMethod):
        ...     name = "min-entropy"
        ...
        ...     def loss(self, step):
        ...         labeled, unlabeled = step.forward_each(step.labeled, step.unlabeled)
        ...         supervised = cross_entropy(labeled.logits, step.labels).mean()
        ...         return supervised + step.ramp * entropy(unlabeled.logits).mean()
        >>> check_method(MinEntropy)
    """

    unlabeled_batch: Size = 24
    """Texts in an unlabelled batch."""
    augmenter: str = NOISE
    """How unlabelled texts are augmented: noise, tfidf, synonyms, backtranslation, given, or a file of paraphrases."""
    noise: Rate = 0.6
    """The share of features or tokens that the noise augmenter drops."""
    translators: str = "de"
    """For back-translation: the pivot languages or the translation models, separated by commas."""
    ramp_start: Share = 0.0
    """The share of the run after which the unlabelled loss starts to count."""
    ramp_end: Share = 0.2
    """The share of the run after which the unlabelled loss has its full weight."""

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

    # Below this head_rate the head hardly moves from its start, so tuning could in effect switch the unlabelled loss
    # off.
    search_space: ClassVar[SearchSpace] = {"head_rate": Range(1e-3, 1e-2, log=True), "noise": Range(0.3, 0.9)}

    @property
    def uses_unlabeled(self) -> bool:
        """Whether the method draws unlabelled batches. Override it if a setting can switch them off."""
        return True

    def named_augmenters(self) -> dict[str, str]:
        """Return the augmenters that `loss` uses, by role.

        With {"weak": "noise"}, `step.augmented(by="weak")` works.
        """
        return {"augmenter": self.augmenter} if self.uses_unlabeled else {}

    @cached_property
    def _rewriters(self) -> dict[str, Augmenter | None]:
        """The augmenter of each role. None stands for noise, which rewrites no text."""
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
        """Return the weight of the unlabelled loss, which rises linearly from 0 to 1. `loss` gets it as `step.ramp`.

        Args:
            progress: The share of the run that is done.
        """
        if progress >= self.ramp_end:
            return 1.0
        return 0.0 if progress <= self.ramp_start else (progress - self.ramp_start) / (self.ramp_end - self.ramp_start)

    def objective(self, step: Step) -> Tensor:
        """Return the loss, also in a run that has no unlabelled texts.

        There, `loss` is called with a ramp of 0, so its terms on labelled texts still train. If it asks for unlabelled
        texts even so, the supervised loss is used in its place.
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
