"""A trained model: predict with it, save it, and open it again."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sstc_bench import __version__
from sstc_bench.data.files.cells import cell_text
from sstc_bench.data.files.label_forms import LabelForm
from sstc_bench.errors import InputError, first_line
from sstc_bench.labeling.drift.mix import Mix
from sstc_bench.labeling.drift.novelty import NoveltyDetector, Survey
from sstc_bench.labeling.estimates.acceptance import Reliability
from sstc_bench.labeling.estimates.accuracy import Estimate
from sstc_bench.labeling.estimates.cross_validation import rescaled
from sstc_bench.labeling.per_label import in_form, probability_columns
from sstc_bench.labeling.saved.archive import read_archive, write_archive
from sstc_bench.language import ENGLISH
from sstc_bench.method import NO_ANSWER, Method
from sstc_bench.models import pretrained
from sstc_bench.models.endpoint import address, client
from sstc_bench.models.precision import forced_precision, forcing
from sstc_bench.models.readers import Reader
from sstc_bench.models.usage import COARSEST_FIRST
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import controlled
from sstc_bench.plugins.loading import code_version
from sstc_bench.profiles import PROFILES
from sstc_bench.runs.options import as_list
from sstc_bench.storage import cache
from sstc_bench.targets import Codes, Rule, Thresholds

logger = logging.getLogger(__name__)


def precision_for(trained_in: str) -> str:
    """Return the numeric precision to predict in.

    It is this machine's if the model was trained in that, or if the user forced a finer one; otherwise fp32.
    """
    from sstc_bench.models import hardware

    here = hardware.precision()
    finer = COARSEST_FIRST.index(here) > COARSEST_FIRST.index(trained_in)
    return here if here == trained_in or (finer and forced_precision()) else "fp32"


def as_texts(given: Any) -> list[str]:
    """Make texts of a list, a Series, or a table whose columns are joined. None and NaN are empty texts."""
    if isinstance(given, str | bytes):
        raise InputError("Give a list of texts, not one string.")
    rows = given.to_numpy(object).tolist() if isinstance(given, pd.DataFrame) else list(given)
    cells = (row if isinstance(row, list | tuple | np.ndarray) else [row] for row in rows)
    return [" ".join(filter(None, (cell_text(cell, "the input") for cell in row))) for row in cells]


def typed(names: pd.Series, values: Mapping[str, Any]) -> pd.Series:
    """Convert a column of class names to the labels' own type, if those were numbers or truth values."""
    kinds = {type(value) for value in values.values()}
    if kinds <= {str}:
        return names
    cells = pd.Series([values.get(name, name) if pd.notna(name) else None for name in names], names.index, object)
    is_whole = kinds <= {int, float} and all(value == int(value) and abs(value) < 2**63 for value in values.values())
    with suppress(TypeError, ValueError):  # a label that is no class of the model's may be of another type
        return cells.astype(
            "boolean" if kinds == {bool} else "Int64" if is_whole else float if kinds <= {int, float} else object
        )
    return cells


@dataclass
class Model:
    """A trained classifier, as `load_model` and `label` return it.

    Examples:
        >>> from sstc_bench import TextClassifier
        >>> model = TextClassifier("tfidf+svm").fit(["wrong invoice", "late parcel"], ["billing", "delivery"]).model_
        >>> model.predict_proba(["my parcel", "my invoice", "hello"]).shape
        (3, 2)
    """

    method: Method
    classes: list[str]
    """The names of the classes, in the order of the probabilities."""
    sharpness: float = 1.0
    """The calibration of the probabilities, as 1 / temperature."""
    threads: int = 1
    precision: str | None = None
    """The numeric precision that it was trained in, such as fp32. None is this machine's own."""
    revisions: dict[str, str] = field(default_factory=dict)
    """The revision of each pretrained model that it uses."""
    moved: dict[str, str] = field(default_factory=dict)
    """The new path of each model folder that has moved since training."""
    estimate: Estimate | None = None
    """The accuracy that was estimated in training, or None if no rows were labelled at random."""
    reliability: Reliability | None = None
    detector: NoveltyDetector | None = None
    mix: Mix | None = None
    values: list[Any] | None = None
    """Each class as the label column held it, such as 2 or True. None is the classes' names."""
    text_column: str | None = None
    """The column of texts in the training file. `label` reads the same one unless it is told another."""
    target_precision: float | None = None
    """The target precision in training. `label` uses it unless it is given another."""
    endpoint: str = ""
    """The address at which a saved model's remote models were asked in training."""
    rule: Rule = field(default_factory=Rule)
    """Turns probabilities into predictions. With several labels per text, it holds their thresholds."""
    form: LabelForm | None = None
    """With several labels per text, how the training file held them."""

    @property
    def several(self) -> bool:
        return isinstance(self.rule, Thresholds)

    @property
    def language(self) -> str:
        """The code of the language for which its encoders were chosen."""
        return self.method.profile.language

    def class_values(self) -> dict[str, Any]:
        return dict(zip(self.classes, self.values or self.classes, strict=True))

    @contextmanager
    def as_trained(self) -> Iterator[None]:
        """Use the pretrained models' revisions and the numeric precision of training, within the block."""
        for name in filter(address.is_remote, self.method.pretrained_models()):
            address.check_unchanged(name, self.revisions.get(name, ""), self.endpoint)
        precision = self.precision and precision_for(self.precision)
        with pretrained.at_revisions(self.revisions, self.moved), forcing(precision):
            yield

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        """Return the probabilities, [texts, classes], in the order of `classes`.

        Args:
            texts: A list or a Series of texts, or a table whose columns are joined.
        """
        if not (texts := as_texts(texts)):
            return np.zeros((0, len(self.classes)))
        with controlled(0, self.threads), self.as_trained():
            found = self.rule.probabilities(self.method, texts, len(self.classes))
        return found if self.several else rescaled(found, self.sharpness)

    def chosen(self, found: np.ndarray) -> np.ndarray | None:
        """Mark the labels that apply, if a text has several."""
        return self.rule.decide(self.method, found) if self.several else None

    def named(self, chosen: np.ndarray) -> pd.Series:
        return pd.Series([Codes.of(self.classes[c] for c in np.flatnonzero(row)) for row in chosen], dtype=object)

    def predict(self, texts: Sequence[str]) -> pd.DataFrame:
        """Return a row per text, with `predicted` and `confidence`. Both are blank for an empty text.

        Several labels come in the form that they had in training, with a probability for each.

        Args:
            texts: A list or a Series of texts, or a table whose columns are joined. Its index is kept.
        """
        plain = as_texts(texts)
        table = self.as_columns(plain, self.predict_proba(plain))
        if self.form:
            table = in_form(table, self.form)
        else:
            table["predicted"] = typed(table.predicted, self.class_values())
        return table.set_axis(texts.index) if isinstance(texts, pd.Series | pd.DataFrame) else table

    def as_columns(self, texts: Sequence[str], found: np.ndarray) -> pd.DataFrame:
        has_text = np.array([bool(text.strip()) for text in texts], bool)
        if (chosen := self.chosen(found)) is not None:
            table = pd.DataFrame(
                {"predicted": self.named(chosen), "confidence": np.where(chosen, found, 1 - found).prod(1)}
            )
            return table.where(pd.Series(has_text), axis=0).join(probability_columns(found, self.classes, has_text))
        table = pd.DataFrame({"predicted": [self.classes[c] for c in found.argmax(1)], "confidence": found.max(1)})
        return table.where(pd.Series(has_text & (self.rule.decide(self.method, found) != NO_ANSWER)), axis=0)

    def detector_for(self, texts: Sequence[str]) -> NoveltyDetector:
        """Return its detector. A model that was saved without one gets one for these texts, which marks none."""
        profile = self.method.profile
        with controlled(0, self.threads), self.as_trained():
            return self.detector or NoveltyDetector(texts, profile, profile.encoder in self.revisions)

    def survey(self, texts: Sequence[str], is_later: bool = False) -> Survey:
        """Embed the texts, and mark those unlike any labelled class.

        With `is_later`, also those unlike any training text.
        """
        detector = self.detector_for(texts := as_texts(texts))
        with controlled(0, self.threads), self.as_trained():
            return detector.survey(texts, self.method.profile, is_later)

    def save(self, path: str | Path) -> None:
        """Write the model to a file that `load_model` opens.

        Args:
            path: The file to write, such as "tickets.sstc".
        """
        from sstc_bench.models import hardware

        method, profile = self.method, self.method.profile
        revisions = {name: pretrained.expected_revision(name, ask_hub=False) for name in method.pretrained_models()}
        revisions |= {name: rev for name, rev in self.revisions.items() if not Path(name).is_relative_to(cache.root())}
        remote = [name for name in method.pretrained_models() if address.is_remote(name)]
        is_here = remote and revisions[remote[0]] == address.revision(remote[0])
        about = {
            "written_by": __version__,
            "method": method.name,
            "method_version": code_version(type(method)),
            "precision": self.precision or hardware.precision(),
            "revisions": revisions,
            "profile": profile.name,
            "language": profile.language,
            "network": profile.network_shape,
            "readers": [asdict(reader) for reader in profile.readers],
            "classes": self.classes,
            "values": self.values or self.classes,
            "text_column": self.text_column,
            "target_precision": self.target_precision,
            "endpoint": address.address() if is_here else self.endpoint,
            "sharpness": self.sharpness,
            "estimate": self.estimate and asdict(self.estimate),
            "reliability": self.reliability and asdict(self.reliability),
        }
        if isinstance(self.rule, Thresholds):
            about["several_labels"] = {"rule": asdict(self.rule), "form": asdict(self.form or LabelForm())}
        write_archive(
            Path(path).expanduser(), method, about, {"detector": self.detector, "mix": self.mix and vars(self.mix)}
        )


def load_model(path: str | Path, plugins: Iterable[str | Path] = (), encoder: str | Path | None = None) -> Model:
    """Open a saved model. No code in the file is run.

    Args:
        path: The file that `label` or `Model.save` wrote.
        plugins: The Python file that defines the model's method, if that is not built in.
        encoder: The new path of an encoder's folder that has moved, or the `api:NAME` of a remote model that is now at
            another address. Commas separate several.

    Examples:
        >>> from sstc_bench import TextClassifier, load_model
        >>> classifier = TextClassifier("tfidf+svm").fit(["wrong invoice", "late parcel"], ["billing", "delivery"])
        >>> classifier.model_.save("tickets.sstc")
        >>> load_model("tickets.sstc").predict(["my parcel"]).predicted.tolist()
        ['delivery']
    """
    if not (path := Path(path).expanduser()).is_file():
        raise InputError(f"There is no model file {path}. Make one with `sstc-bench label --save-model`.")
    known, folders = registry.discover(plugins), as_list(str(encoder)) if encoder else []
    try:
        about, saved = read_archive(path, known, folders)
        readers, kind = tuple(Reader(**each) for each in about["readers"]), known[about["method"]]
        language = about.get("language", ENGLISH)
        profile = replace(PROFILES[about["profile"]], readers=readers, language=language, **about["network"])
        model = Model(kind(**saved["settings"]).adopt(profile), list(about["classes"]), float(about["sharpness"]))
        model.precision, model.revisions, model.detector = about["precision"], about["revisions"], saved.get("detector")
        model.estimate = about["estimate"] and Estimate(**about["estimate"])
        model.reliability = about["reliability"] and Reliability(**about["reliability"])
        if several := about.get("several_labels"):
            model.rule, model.form = Thresholds(**several["rule"]), LabelForm(**several["form"])
        model.mix = Mix(**saved["mix"]) if saved.get("mix") else None
        model.values, model.text_column = list(about["values"]), about["text_column"]
        model.target_precision, model.endpoint = about["target_precision"], about["endpoint"]
        for name in filter(address.is_remote, set(folders) & set(model.revisions)):  # the user says that it has moved
            model.revisions[name], model.endpoint = address.revision(name), address.address()
        model.moved = _moved_folders(model, folders, path)
        if about["method_version"] not in (None, code_version(kind)):
            logger.warning("%s has changed since %s was saved, so it may predict differently.", kind.name, path.name)
        with model.as_trained():
            for name in filter(model.revisions.get, model.method.pretrained_models()):
                client.check(name) if address.is_remote(name) else pretrained.locate(name)
            model.method.set_state(saved["state"])
        return model
    except InputError:
        raise
    except Exception as error:  # zip, JSON, skops and the method each have errors of their own
        raise InputError(f"{path} is not a whole saved model ({first_line(error)}). Copy or save it again.") from error


def _moved_folders(model: Model, folders: Sequence[str], path: Path) -> dict[str, str]:
    """Match each folder, by its contents, to the encoder that it holds. With no revision stored, any folder fits."""
    needed, moved = model.method.pretrained_models(), dict[str, str]()
    for folder in (each for each in folders if each not in needed):
        if not (place := Path(folder).expanduser().absolute()).is_dir():
            raise InputError(f"There is no folder {folder}. With --model, --encoder is a moved model's new folder.")
        fits = [name for name in needed if model.revisions.get(name) == pretrained.identity(str(place))]
        fits = fits or [name for name in needed if name not in {*model.revisions, *moved}][:1]
        if not fits:
            raise InputError(f"{folder} is not the encoder that {path.name} was trained with. Give that one.")
        moved |= dict.fromkeys(fits, str(place))
    for name in filter(model.revisions.get, needed):
        if name not in moved and pretrained.is_local(name) and not Path(name).expanduser().is_dir():
            raise InputError(f"{path.name} needs the encoder that was in {name}. Give its new place with --encoder.")
    return moved
