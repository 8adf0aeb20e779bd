"""Small helpers for the sentences that commands print."""

from collections.abc import Sequence

MOST_LISTED = 5


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    """Join the first few items with commas, and count the rest."""
    more = f" and {len(items) - MOST_LISTED:,} more" if items[MOST_LISTED:] else ""
    return ", ".join(items[:MOST_LISTED]) + more
