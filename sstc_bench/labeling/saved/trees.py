"""Check a saved model's decision trees. scikit-learn follows their indices unchecked, so a wrong one crashes Python."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.tree._tree import Tree

LEAF = -1


def _trees(value: Any, seen: set[int], columns: float) -> Iterator[tuple[Any, float]]:
    """Yield each tree, with the number of columns that its estimator checks for. An ensemble's trees check nothing."""
    if isinstance(value, Tree):
        yield value, columns
    if id(value) in seen:
        return
    if isinstance(value, dict):
        inside = list(value.values())
    elif isinstance(value, np.ndarray):
        inside = list(value.flat) if value.dtype == object else []
    elif isinstance(value, list | tuple | set):
        inside = list(value)
    else:
        attributes = {} if isinstance(value, type) else getattr(value, "__dict__", {})
        inside = list(attributes.values())
        if "tree_" in attributes:
            columns = min(columns, attributes.get("n_features_in_", 0))
        else:
            columns = attributes.get("n_features_in_", 0) if "estimators_" in attributes else np.inf
    if inside and "tree_" not in getattr(value, "__dict__", {}):
        seen.add(id(value))
    for each in inside:
        if not isinstance(each, str | int | float):
            yield from _trees(each, seen, columns)


def check_trees(state: Any) -> None:
    """Raise ValueError unless every node leads further down its own tree, and reads a column that exists."""
    for tree, columns in _trees(state, set(), np.inf):
        if not 0 < tree.node_count <= tree.capacity:
            raise ValueError("a decision tree has the wrong number of nodes")
        splits = np.flatnonzero(tree.children_left != LEAF)
        children, features = np.stack([tree.children_left[splits], tree.children_right[splits]]), tree.feature[splits]
        if ((children <= splits) | (children >= tree.node_count)).any():
            raise ValueError("a decision tree points outside itself")
        if ((features < 0) | (features >= min(columns, tree.n_features))).any():
            raise ValueError("a decision tree reads a column that does not exist")
