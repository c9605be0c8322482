"""Observed sequences of states, read into numbers."""

from collections.abc import Hashable, Iterable, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.labels import Labels
from solvers.arrays import Ints


def read_sequences(sequences: Any, states: Iterable[Hashable] | None = None) -> tuple[Labels, Ints, Ints]:
    """The states, the numbers of all items end to end, and the length of each sequence that is not empty.

    `sequences` is a list of sequences, or a single one. A string is a sequence of its characters. Without
    `states`, the states are the items seen, sorted if they can be and otherwise in order of appearance.
    """
    if states is not None and not np.iterable(states):
        raise InputError(f"states is {states!r}. Give a list of the states, such as range(3).")
    names = None if states is None else list(states)
    given = None if names is None else Labels("state", len(names), _plain(names))
    rows = _rows(sequences, given)
    items = list(chain.from_iterable(rows))
    if not items:
        raise InputError("The sequences are empty. Give at least one state.")
    try:
        seen = list(dict.fromkeys(items))
    except TypeError:
        raise InputError("Each state in a sequence must be hashable, such as a string, number or tuple.") from None
    if any(item is None or (item != item) is not False for item in _plain(seen)):
        raise InputError("The sequences have a missing value (None or NaN). Split them at each gap.")
    labels = Labels("state", len(seen), _plain(_in_order(seen))) if given is None else given
    numbers = {item: labels.number(item) for item in seen}
    codes = np.fromiter(map(numbers.__getitem__, items), dtype=np.int64, count=len(items))
    return labels, codes, np.array([len(row) for row in rows if row])


def _rows(sequences: Any, states: Labels | None) -> list[list[Any]]:
    if not np.iterable(sequences) or isinstance(sequences, Mapping | Set):
        raise InputError(f"The sequences are a {type(sequences).__name__}. Give a list of lists of states.")
    if hasattr(sequences, "columns"):
        raise InputError("A table could hold a sequence in each row or in each column. Give one column, or lists.")
    items = _listed(sequences)
    if any(not np.iterable(item) or (states is not None and states.is_name(item)) for item in items):
        return [items]
    if states is not None or not all(isinstance(item, str) for item in items):
        return [_listed(item) for item in items]
    if len(word := max(items, key=len, default="")) > 1:
        raise InputError(
            f"{word!r} could be one state or a sequence of letters. For one sequence of states, put it in a "
            "list; for sequences of letters, pass list(word) for each."
        )
    return [items]


def _listed(sequence: Any) -> list[Any]:
    return np.asarray(sequence).tolist() if hasattr(sequence, "__array__") else list(sequence)


def _in_order(items: list[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return items


def _plain(names: list[Any]) -> Any:
    """Python's own scalars, and a range where the names are just the numbers."""
    names = [name.item() if isinstance(name, np.generic) else name for name in names]
    numbered = all(type(name) is int and name == number for number, name in enumerate(names))
    return range(len(names)) if numbered else names
