"""Augmenters that rewrite texts. Noise, the other kind, acts on the network's inputs."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sstc_bench.augment import synonyms
from sstc_bench.augment.replace import TOKEN_PROBABILITY, WordReplacer
from sstc_bench.augment.translate import Route, back_translate
from sstc_bench.errors import InputError, unknown
from sstc_bench.models import pretrained
from sstc_bench.storage.digests import digest, file_digest

NOISE = "noise"


class Augmenter:
    description = ""
    turns = 1
    """How many variants are used in turn, one per training step."""

    def check(self) -> None:
        """Stop if it cannot run here."""

    def resources(self) -> dict[str, str]:
        return {}

    def pretrained_models(self) -> list[str]:
        return []

    def fit(self, corpus: Sequence[str]) -> None:
        """Learn what it needs from the training texts, such as word frequencies."""

    def __call__(self, texts: Sequence[str], variant: int = 0) -> list[str]:
        """Return one rewriting of each text. Each variant gives another; the same variant, always the same."""
        raise NotImplementedError


class TfidfReplacement(Augmenter):
    description = "TF-IDF word replacement"

    def __init__(self, probability: float = TOKEN_PROBABILITY) -> None:
        self.probability = probability
        if probability != TOKEN_PROBABILITY:
            self.description += f" with probability {probability:g}"

    def fit(self, corpus: Sequence[str]) -> None:
        self.replace = WordReplacer(corpus, self.probability)

    def __call__(self, texts: Sequence[str], variant: int = 0) -> list[str]:
        return [self.replace(text, variant) for text in texts]


class Synonyms(Augmenter):
    description = "WordNet synonyms"

    def __init__(self, source: str = "") -> None:
        self.source = source

    def check(self) -> None:
        self._table()

    def resources(self) -> dict[str, str]:
        return {"wordnet": digest(self._table())} if self.source else {}

    def _table(self) -> synonyms.Synonyms:
        return synonyms.read_synonyms(synonyms.locate(self.source))

    def __call__(self, texts: Sequence[str], variant: int = 0) -> list[str]:
        table = self._table()
        return [synonyms.with_synonyms(text, table, variant) for text in texts]


class BackTranslation(Augmenter):
    def __init__(self, translators: str) -> None:
        self.routes = [Route.parse(route) for route in translators.split(",")]
        self.description = f"back-translation with {'; '.join(map(str, self.routes))}"

    def check(self) -> None:
        for route in self.routes:
            route.check()

    def resources(self) -> dict[str, str]:
        return {name: pretrained.identity(name) for name in self.pretrained_models()}

    def pretrained_models(self) -> list[str]:
        return [name for route in self.routes for name in (route.out, route.back)]

    def __call__(self, texts: Sequence[str], variant: int = 0) -> list[str]:
        return back_translate(texts, self.routes[variant % len(self.routes)], variant)


class Paraphrases(Augmenter):
    """A user's table: a `text` column, and one or more whose names start with `paraphrase`."""

    def __init__(self, path: Path) -> None:
        from sstc_bench.data.files.columns import Columns
        from sstc_bench.data.files.read import read_table

        def is_paraphrase(name: str) -> bool:
            return name.strip().lower().startswith("paraphrase")

        self.path, self.description, self.digest = path, f"paraphrases from {path.name}", file_digest(path)
        table = read_table(path, lambda name: is_paraphrase(name) or Columns().is_known(name))
        names = [str(name) for name in table.columns if is_paraphrase(str(name))]
        if not names:
            raise InputError(f"{path} has no paraphrase column. It needs the columns text and paraphrase.")
        self.known: dict[str, list[str]] = {}
        for name in names:
            for text, other in zip(*(Columns(c).texts(table, str(path)) for c in (None, name)), strict=True):
                if other.strip():
                    self.known.setdefault(" ".join(text.split()), []).append(other)

    def resources(self) -> dict[str, str]:
        return {"paraphrases": self.digest}

    def __call__(self, texts: Sequence[str], variant: int = 0) -> list[str]:
        options = [self.known.get(" ".join(text.split()), None if text.strip() else [text]) for text in texts]
        if missing := [text for text, found in zip(texts, options, strict=True) if not found]:
            raise InputError(
                f"{self.path} has no paraphrase for {len(missing):,} of {len(texts):,} texts, such as "
                f"{missing[0][:60]!r}. Give one for every training text."
            )
        return [found[variant % len(found)] for found in options if found]


class Given(Augmenter):
    """Takes paraphrases from the training files: from the named columns, or else from all with a usual name."""

    def __init__(self, names: str = "") -> None:
        from sstc_bench.data.files.paraphrases import plain_name

        self.names = [plain_name(name) for name in names.split(",") if name.strip()]
        self.description = f"the data's own {' and '.join(self.names) or 'paraphrases'}"
        self.known: list[Mapping[str, str]] = []

    def columns(self, available: Sequence[str]) -> list[str]:
        from sstc_bench.data.files.paraphrases import USUAL

        chosen = self.names or sorted(filter(USUAL.fullmatch, available))
        if chosen and set(chosen) <= set(available):
            return chosen
        if not available:
            raise InputError(
                "The augmenter given needs a training column named paraphrase or back_translation. "
                "Add one, or choose another augmenter."
            )
        raise InputError(
            f"Its columns of paraphrases are {', '.join(available)}. Name one, as in given:{available[0]}."
        )

    def take(self, paraphrases: Mapping[str, Mapping[str, str]]) -> None:
        """Keep the columns that it uses from a task's paraphrases."""
        if not paraphrases:
            raise InputError("The augmenter given is for run and tune. Here, give the path of a file of paraphrases.")
        self.known = [paraphrases[name] for name in self.columns(list(paraphrases))]
        self.turns = len(self.known)

    def __call__(self, texts: Sequence[str], variant: int = 0) -> list[str]:
        return [self.known[variant % self.turns][text] for text in texts]


def get_augmenter(name: str, translators: str = "de") -> Augmenter | None:
    """Return the augmenter of that name or paraphrase file; None for noise."""
    if name == NOISE:
        return None
    if name == "tfidf":
        return TfidfReplacement()
    if name.startswith("tfidf:"):
        if not re.fullmatch(r"0?\.\d+|0|1(\.0*)?", probability := name.removeprefix("tfidf:")):
            raise InputError(f"The augmenter is {name!r}. Give a probability from 0 to 1, as in tfidf:0.3.")
        return TfidfReplacement(float(probability))
    if name.partition(":")[0] == "synonyms":
        return Synonyms(name.partition(":")[2])
    if name.partition(":")[0] == "given":
        return Given(name.partition(":")[2])
    if name.replace("-", "") == "backtranslation":
        return BackTranslation(translators)
    if Path(name).expanduser().is_file():
        return Paraphrases(Path(name).expanduser())
    names = (NOISE, "tfidf", "synonyms", "backtranslation", "given")
    raise unknown("augmenter", name, names, "The path of a paraphrase file works too.")
