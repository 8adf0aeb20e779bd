"""A Hugging Face data set, named as `hf:OWNER/NAME` or `hf:OWNER/NAME:CONFIG`."""

import importlib

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.files.missing import with_listed_classes
from sstc_bench.data.parts import Parts
from sstc_bench.errors import InputError, UnavailableError, first_line, require

PREFIX = "hf:"


def read_hub(source: str, columns: Columns) -> Parts:
    require("datasets", "hub", "A Hugging Face data set")
    datasets = importlib.import_module("datasets")
    name, _, config = source.removeprefix(PREFIX).partition(":")
    try:
        splits = datasets.load_dataset(name, config or None)
    except Exception as error:  # the library has no common base for network, name and format errors
        raise UnavailableError(
            f"Cannot load the Hugging Face data set {name}: {first_line(error)}. Check the name and the connection."
        ) from error
    if "train" not in splits:
        raise InputError(f"{name} has no train split, only {', '.join(splits)}. Export the rows to a file.")

    def read(split: str) -> Rows:
        table = splits[split].to_pandas()
        column = columns.label_columns(table, source)[0].name
        feature = splits[split].features.get(column)
        if names := getattr(getattr(feature, "feature", None), "names", None):  # a list of labels
            table[column] = table[column].map(lambda cell: [names[number] for number in cell])
        if names := getattr(feature, "names", None):
            table[column] = table[column].map(dict(enumerate(names)))  # -1, the Hub's "no label", becomes blank
            with_listed_classes(table, column, names)
        return columns.rows(table, source)

    train, scored = read("train"), [read(split) for split in ("test", "validation") if split in splits]
    test, dev, *_ = [*(rows for rows in scored if any(rows.labels)), None, None]
    return Parts(train, test, dev=dev)
