"""The apostrophe that keeps a spreadsheet from running a text as a formula."""

import re
from typing import Any


def spreadsheet_safe(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula. Numbers need none."""
    risky = isinstance(value, str) and re.match(r"[\t\r]*[=+\-@].", value, re.DOTALL)
    return f"'{value}" if risky and not re.fullmatch(r"[+-]?[\d.,]+([eE][+-]?\d+)?%?", value) else value


def unguarded(value: Any) -> Any:
    """Undo `spreadsheet_safe`."""
    return value[1:] if isinstance(value, str) and value[:1] == "'" and spreadsheet_safe(value[1:]) == value else value
