"""Cells as Excel takes them, and a sheet that is set up for labelling."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from openpyxl.cell import WriteOnlyCell
from openpyxl.formatting.formatting import ConditionalFormattingList
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import PatternFill
from openpyxl.utils import get_column_letter, quote_sheetname
from openpyxl.worksheet.datavalidation import DataValidation

EXCEL_DIGITS, LONGEST_LIST = 15, 255
NOT_IN_EXCEL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
HIGHLIGHT = "FFFFF2A8"
LIST_TITLE = CLASS_SHEET = "sstc_bench_classes"
"""The title of the drop-down list and the name of its sheet. A later round finds the list by them, to replace it."""
WIDEST, WIDEST_CODE, ROWS_MEASURED = 70, 24, 200


@dataclass(frozen=True)
class Form:
    """What a person is to fill in. Rows and columns are positions in the table."""

    labels: list[int] = field(default_factory=list)
    """The label column, or one for each label."""
    classes: list[Any] = field(default_factory=list)
    asking: list[int] = field(default_factory=list)
    """The columns in which a number asks for a label."""
    asked: list[int] = field(default_factory=list)
    """The rows that have such a number, and no label."""

    @property
    def needs_text_cells(self) -> bool:
        """Whether Excel would turn a class that is typed, such as 01 or 1-2, into a number or a date."""
        return any(isinstance(name, str) and re.match(r"[\d=+-]", name) for name in self.classes)


def set_value(cell: Any, value: Any) -> Any:
    """Put a value into a cell, and return the cell. Text stays text, and so does what Excel has no type for."""
    too_long = isinstance(value, int | Decimal) and abs(value) >= 10**EXCEL_DIGITS
    if isinstance(value, str | list | dict | bytes) or getattr(value, "tzinfo", None) or too_long:
        cell.value = NOT_IN_EXCEL.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
        cell.data_type = "s"
    else:
        cell.value = value
    return cell


def set_widths(sheet: Any, columns: Mapping[int, Sequence[Any]]) -> None:
    """Fit these columns, which count from 1, to their header and first cells, unless they have a width."""
    spans = [(each.min, each.max) for each in sheet.column_dimensions.values() if each.min]
    for number, (header, *cells) in columns.items():
        if not any(first <= number <= last for first, last in spans):
            shown = [str(cell) for cell in cells[:ROWS_MEASURED] if cell is not None]
            widest = WIDEST if any(" " in cell for cell in shown) else WIDEST_CODE
            width = max(len(str(header)) + 4, min(widest, max(map(len, shown), default=16) + 1))  # 4 for the filter
            sheet.column_dimensions[get_column_letter(number)].width = width


def set_up(sheet: Any, form: Form, numbers: Sequence[int], header: int, last: int) -> None:
    """Freeze the header, offer the classes, and highlight the rows to label. `numbers` are the table's columns."""
    if not sheet.views.sheetView[0].pane:
        sheet.freeze_panes = f"A{header + 1}"
        sheet.views.sheetView[0].topLeftCell = "A1"
    _remove_earlier(sheet)
    if not form.labels:
        return
    label, first = get_column_letter(numbers[form.labels[0]]), header + 1
    if form.asked:
        asking = ",".join(f"${get_column_letter(numbers[column])}{first}" for column in form.asking)
        answer = "&".join(f"${get_column_letter(numbers[column])}{first}" for column in form.labels)
        rule = FormulaRule([f'AND({answer}="",COUNT({asking})>0)'], fill=PatternFill("solid", bgColor=HIGHLIGHT))
        sheet.conditional_formatting.add(f"A{first}:{get_column_letter(max(numbers))}{last}", rule)
    has_own_list = any(
        cells.min_col <= numbers[form.labels[0]] <= cells.max_col and cells.max_row >= first
        for each in sheet.data_validations.dataValidation
        for cells in each.sqref.ranges
    )
    if form.classes and not has_own_list:  # with no error message, so that a new class can be typed
        choices = DataValidation(
            "list", _class_list(sheet.parent, form.classes), allow_blank=True, errorTitle=LIST_TITLE
        )
        choices.add(f"{label}{first}:{label}{last}")
        sheet.data_validations.append(choices)


def _remove_earlier(sheet: Any) -> None:
    lists = sheet.data_validations
    lists.dataValidation = [each for each in lists.dataValidation if each.errorTitle != LIST_TITLE]
    earlier, sheet.conditional_formatting = sheet.conditional_formatting, ConditionalFormattingList()
    for cells in earlier:
        for rule in cells.rules:
            if not (
                rule.dxf and rule.dxf.fill and getattr(getattr(rule.dxf.fill, "bgColor", None), "rgb", "") == HIGHLIGHT
            ):
                sheet.conditional_formatting.add(str(cells.sqref), rule)


def _class_list(book: Any, classes: Sequence[Any]) -> str:
    """Return the formula of a list. One that Excel cannot hold inline goes into a hidden sheet."""
    names = list(map(str, classes))
    if len(",".join(names)) <= LONGEST_LIST and not any(re.search(r'^[=+@-]|[,"\x00-\x1f]', name) for name in names):
        return f'"{",".join(names)}"'
    if CLASS_SHEET in book.sheetnames:
        del book[CLASS_SHEET]
    sheet = book.create_sheet(CLASS_SHEET)
    sheet.sheet_state = "hidden"
    for name in classes:
        sheet.append([set_value(WriteOnlyCell(sheet), name)])
    return f"{quote_sheetname(CLASS_SHEET)}!$A$1:$A${len(classes)}"
