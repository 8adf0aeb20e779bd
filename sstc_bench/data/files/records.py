"""JSON files, whose records may follow one another, stand in a list, or lie inside one object."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.data.files.header import IsKnown
from sstc_bench.data.files.text import read_text
from sstc_bench.errors import InputError


def read_json(path: Path, is_known: IsKnown) -> pd.DataFrame:
    values = _values(read_text(path), path)
    if len(values) == 1 and isinstance(whole := values[0], dict):
        inner = [each for each in whole.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        if len(inner) == 1 and _is_wrapper(whole, inner[0][0], is_known):  # {"data": [...]}
            values = inner
        elif _is_by_rows(whole):
            values = [whole[number] for number in sorted(whole, key=int)]
        elif _is_by_columns(whole):
            return pd.DataFrame(whole, dtype=object).reset_index(drop=True)
    records = [record for value in values for record in (value if isinstance(value, list) else [value])]
    if not records or not all(isinstance(record, dict) for record in records):
        raise InputError(f'{path} must hold one object per row, such as {{"text": "...", "label": "..."}}.')
    return pd.DataFrame(records, dtype=object)


def _values(text: str, path: Path) -> list[Any]:
    """Decode JSON values that follow one another, on a line each or not."""
    values: list[Any] = []
    decoder, start, end = json.JSONDecoder(), re.compile(r"\S"), 0
    while found := start.search(text, end):
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            line = min(error.lineno, text.rstrip().count("\n") + 1)
            raise InputError(f"Line {line} of {path} is not JSON ({error.msg}). Correct it.") from None
        values.append(value)
    return values


def _text_fields(record: dict[str, Any]) -> list[str]:
    """Name the fields that hold a string, such as `text` and `data.text`."""
    objects = {name: value for name, value in record.items() if isinstance(value, dict)}
    nested = {f"{name}.{key}": value for name, fields in objects.items() for key, value in fields.items()}
    return [name for name, value in (record | nested).items() if isinstance(value, str)]


def _is_wrapper(whole: dict[str, Any], first_inner: dict[str, Any], is_known: IsKnown) -> bool:
    """Return whether an object holds the rows, rather than being one row with a list of annotations."""
    own = _text_fields(whole)
    if "text" in own or "data.text" in own:
        return False
    return any(map(is_known, _text_fields(first_inner))) or not any(map(is_known, own))


def _is_by_rows(whole: dict[str, Any]) -> bool:
    """Return whether an object has a record under each row's number, as USB's files do."""
    is_numbered = all(key.isdecimal() and isinstance(each, dict) for key, each in whole.items())
    return is_numbered and not all(key.isdecimal() for key in next(iter(whole.values()), ()))


def _is_by_columns(whole: dict[str, Any]) -> bool:
    """Return whether an object has a list or an object of cells for each column, as pandas writes it."""
    kinds = {type(each) for each in whole.values()}
    if kinds == {dict}:
        return len({frozenset(each) for each in whole.values()}) == 1 and "text" not in whole.get("data", ())
    return kinds == {list} and len(set(map(len, whole.values()))) == 1
