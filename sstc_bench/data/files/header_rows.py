"""Detect rows that are out of place: a survey's extra header rows, and a first row that is data and no header."""

import re
from typing import Any

import pandas as pd

from sstc_bench.data.audit import MAYBE_CLASSES
from sstc_bench.data.files.missing import NEVER_CLASSES

ROWS_SEEN, FEWEST_NUMBERS = 200, 3
MARK = re.compile(r"""\{\s*["']ImportId["']|Open-Ended Response$""")
"""What Qualtrics and SurveyMonkey write into a header and nowhere else."""
QUESTION_CODE = re.compile(r"(Q|QID|V)\d[\w.#]*", re.IGNORECASE)
UNNAMED = re.compile(r"|Unnamed: \d+")
NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*([AP]M)?")


def header_rows(table: pd.DataFrame, texts: list[str], text_name: str) -> list[int]:
    """Return the rows that are a survey's further headers, or copies of the header, as joined files have."""
    names = [str(name).strip() for name in table.columns]

    def is_copy(row: int) -> bool:
        return all(
            str(cell).strip("\ufeff ") == name for cell, name in zip(table.iloc[row], names, strict=True) if name
        )

    copies = (row for row, text in enumerate(texts) if text.lstrip("\ufeff") == text_name and is_copy(row))
    return sorted({*range(_further_headers(table)), *copies})


def first_row_is_data(table: pd.DataFrame) -> bool:
    """Return whether some column's name is one of its several values, as a class would be."""
    columns = ((str(name).strip(), set(map(str, cells.head(1000).dropna())) - {""}) for name, cells in table.items())
    return any(name in values and len(values) > 1 for name, values in columns)


def _further_headers(table: pd.DataFrame) -> int:
    """Count the rows, at most two, that are headers although they stand under the column names."""
    names = [str(name).strip() for name in table.columns]
    rows = [list(map(_text, row)) for row in table.head(ROWS_SEEN).itertuples(index=False, name=None)]
    count = max((number for number, row in enumerate(rows[:2], 1) if any(map(MARK.match, row))), default=0)
    return count or int(len(rows) > 1 and _reads_like_header(names, rows[0], rows[1:]))


def _text(cell: Any) -> str:
    text = "" if pd.api.types.is_scalar(cell) and pd.isna(cell) else str(cell).strip()
    return "" if text in NEVER_CLASSES or text in MAYBE_CLASSES else text


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _reads_like_header(names: list[str], row: list[str], below: list[list[str]]) -> bool:
    """Return whether a row shows two signs of a header, and no cell that is like the answers below it."""
    signs = 0
    for place, (name, cell) in enumerate(zip(names, row, strict=True)):
        answers = [each[place] for each in below if each[place]]
        if set(answers) == {cell}:  # a tick box, whose answer is its option's name
            signs += bool(UNNAMED.fullmatch(name))
            continue
        are_numbers = len(answers) >= FEWEST_NUMBERS and all(map(NUMBER_OR_DATE.fullmatch, answers))
        if cell in answers or (are_numbers and NUMBER_OR_DATE.fullmatch(cell)):
            return False
        if cell:
            are_options = 0 < 3 * len(set(answers)) <= len(answers)
            is_question = QUESTION_CODE.fullmatch(name) and (are_options or cell.endswith(("?", ":")))
            signs += bool(are_numbers or is_question or cell == "Response" or _letters(cell) == _letters(name) != "")
        else:
            # the respondent's number is missing
            signs += place == 0 and len(set(answers)) == len(below) and are_numbers
    return signs >= 2
