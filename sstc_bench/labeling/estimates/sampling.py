"""Draw an audit, or take the user's word that their labels were drawn at random."""

from collections import deque
from copy import deepcopy

import numpy as np

from sstc_bench.labeling.estimates.coverage import stratum_of
from sstc_bench.labeling.rows import Frame, History, Pile
from sstc_bench.storage.digests import digest, texts_digest

FIRST_ROWS = 20
"""Each frame gets this many audit rows before the rest are shared out by size."""
MOST_DELETED = 0.1
"""An audit that would lack a larger share of its rows is drawn anew, since its interval would stay wide."""


def _add_frame(pile: Pile, history: History, rows: np.ndarray, first: np.ndarray, seed: int) -> None:
    """Put `rows` in a random order that starts with `first`. Further copies of a text come last."""
    random = np.random.default_rng([seed, *b"audit", len(history.frames)])
    order = np.concatenate([random.permutation(first), random.permutation(np.setdiff1d(rows, first))])
    distinct = pile.without_copies(order)
    order = np.concatenate([distinct, order[~np.isin(order, distinct)]])
    name = digest(texts_digest(pile.texts[row] for row in order), len(first), sorted(history.frames))[:6]
    history.frame[order], history.rank[order] = name, np.arange(1, len(order) + 1)
    history.frames[name] = Frame(len(order), len(first))


def draw_audit(pile: Pile, count: int, seed: int) -> int:
    """Give up to `count` more open rows an audit number, and return how many.

    An earlier audit is extended along its frame's order. A row on the way that has a label already joins the sample
    without a number: passing it over would leave out the hard rows that were reviewed.
    """
    history = pile.history
    for name, frame in list(history.frames.items()):
        deleted = frame.drawn - history.drawn_left(name)
        if deleted > MOST_DELETED * (frame.drawn + count) or stratum_of(pile, name).has_lost_too_much:
            history.give_up(name)
    if len(outside := np.flatnonzero(pile.open & (history.frame == ""))):
        _add_frame(pile, history, outside, outside[:0], seed)
    frames, queues = history.frames, {}
    for name, frame in frames.items():
        rows = history.in_order(name)
        queues[name] = deque(rows[history.rank[rows] > frame.drawn])
    asked, last, drawn = set(pile.copy[history.audit > 0]), history.audit.max(), 0
    while drawn < count and (waiting := [name for name in queues if queues[name]]):
        name = min(waiting, key=lambda each: (frames[each].drawn >= FIRST_ROWS, frames[each].drawn / frames[each].size))
        row = queues[name].popleft()
        frames[name].drawn = int(history.rank[row])
        if pile.open[row] and pile.copy[row] not in asked:
            asked.add(pile.copy[row])
            drawn += 1
            history.audit[row] = last + drawn
    return drawn


def declared_rows(pile: Pile) -> np.ndarray:
    """Return the labelled rows that --random-labels declares random. Rows from an earlier round are not among them."""
    return pile.distinct(pile.labeled & ~pile.history.reviewed & (pile.history.frame == ""))


def with_declared(pile: Pile, declared: np.ndarray) -> History:
    """Return a history in which these rows are a random sample."""
    history = deepcopy(pile.history)
    outside = pile.has_text & (history.frame == "")
    if len(history.frames) != 1 or (outside & pile.open).any():
        _add_frame(pile, history, np.flatnonzero(outside), declared, 0)
        return history
    # An audit was drawn from all the other rows, so the two samples are one.
    old, frame = history.frames.popitem()
    name, members = digest(old, len(declared))[:6], history.frame == old
    history.rank[members] += len(declared)
    history.rank[declared] = np.random.default_rng(0).permutation(len(declared)) + 1
    history.frame[members] = history.frame[declared] = name
    history.frames[name] = Frame(frame.size + len(declared), frame.drawn + len(declared), frame.is_counted)
    return history
