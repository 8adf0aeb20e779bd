"""Load a `Corpus` from a name, a file, a folder or a DataFrame."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sstc_bench.data import demo, hub
from sstc_bench.data.audit import audit
from sstc_bench.data.budget import GIVEN
from sstc_bench.data.cards import all_cards
from sstc_bench.data.corpus import Corpus
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.files.folders import read_source
from sstc_bench.data.files.split_files import read_folder
from sstc_bench.data.parts import Parts
from sstc_bench.data.public import load_card, mirror
from sstc_bench.data.split import TEST_SHARE
from sstc_bench.errors import InputError, unknown

DataLike: TypeAlias = str | Path | pd.DataFrame | Corpus


def load_dataset(
    source: DataLike, *, test: pd.DataFrame | None = None, name: str | None = None, **flags: Any
) -> Corpus:
    """Load a data set, to look at it or to pass it to `run`.

    Args:
        source: A built-in name, a file, a folder, `hf:NAME` for the Hugging Face Hub, or a DataFrame.
        test: The test rows, if `source` is a DataFrame. Without them, each seed draws its own from `source`.
        name: What tables are to call a data set that is not built in.
        **flags: The keywords of `run` that describe a file: `text_column`, `label_column`, `separator`, `no_header`,
            `sheet`, `no_label` and `keep_label`.

    Returns:
        A corpus with `classes`, `train` and `test`. Each part has `texts`, and `labels` as positions in `classes`. The
        label of an unlabelled text is -1.

    Examples:
        >>> import pandas as pd, sstc_bench
        >>> table = pd.DataFrame({"text": ["late parcel", "wrong invoice", "hi"], "label": ["post", "bill", None]})
        >>> corpus = sstc_bench.load_dataset(table)
        >>> corpus.classes, corpus.train.labels.tolist()
        (['bill', 'post'], [1, 0, -1])
    """
    columns = Columns.take(flags)
    for stranger in flags:
        raise InputError(f"load_dataset has no option {stranger!r}. Correct its name.")
    return read_corpus(source, columns, test, name)


def read_corpus(
    source: DataLike, columns: Columns, test: pd.DataFrame | None = None, name: str | None = None
) -> Corpus:
    if isinstance(source, Corpus):
        return source

    def own(default_name: str, parts: Parts) -> Corpus:
        return replace(own_corpus(name or default_name, parts), source=str(source), columns=columns.flags)

    if not isinstance(source, str | Path):
        held_out = None if test is None else columns.rows(test, "the test DataFrame")
        return own_corpus(name or "dataframe", Parts(columns.rows(source, "the DataFrame"), held_out))
    cards, path = all_cards(), Path(source).expanduser()
    if isinstance(source, str):
        if source == "demo":
            return demo.load_demo()
        if source in cards:
            return load_card(cards[source])
        if source.startswith(hub.PREFIX):
            return own(source, hub.read_hub(source, columns))
        if not path.exists():
            path = mirror(source) or path
    if path.is_dir():
        return own(path.resolve().name, read_folder(path, columns))
    if path.exists():
        return own(path.stem, Parts(columns.rows(read_source(path, columns), str(path))))
    raise _not_found(str(source))


def check_name(source: str, stored: Collection[str] = ()) -> None:
    """Stop unless `source` names a data set, without reading it."""
    known = source in ("demo", *all_cards(), *stored) or source.startswith("hf:")
    if not (known or Path(source).expanduser().exists() or mirror(source)):
        raise _not_found(source)


def _not_found(source: str) -> InputError:
    if (path := Path(source)).suffix or len(path.parts) > 1:
        hint = f" For a Hugging Face data set, write hf:{source}." if len(path.parts) == 2 and not path.suffix else ""
        return InputError(f"There is no file or folder {source}. Check the path.{hint}")
    return unknown("data set", source, ["demo", *all_cards()], "A file or a folder works too.")


def load_texts(source: str, text_column: str | None = None) -> list[str]:
    """Return the training texts of a data set, or the texts of a file that need have no labels."""
    columns = Columns(text_column)
    if (path := Path(source).expanduser()).is_file():
        return columns.texts(read_source(path, columns), source)
    return read_corpus(source, columns).train.texts


def own_corpus(name: str, parts: Parts) -> Corpus:
    """Make a corpus of a user's rows, with a label budget that suits them."""
    corpus, train = parts.to_corpus(name), parts.training
    per_class = (
        len(train.labels)
        / (10 if corpus.target.several else len(corpus.classes))
        * (1 if parts.test else 1 - TEST_SHARE)
    )
    # If some labels are blank, those rows are the pool and all labels are used. Otherwise labels must be hidden to make
    # a pool.
    labels = GIVEN if corpus.given else "all" if None in train.labels else "10%" if per_class >= 50 else "50%"
    return replace(corpus, default_labels=labels, caveats=[*corpus.caveats, *audit(train, parts.test)])
