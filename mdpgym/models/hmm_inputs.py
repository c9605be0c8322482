"""An HMM's tables and sequences as users give them, checked and turned into numbers."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import SUM_TOLERANCE, floats, numbers_below
from mdpgym.models.labels import Labels
from mdpgym.models.sequences import read_sequences
from solvers.arrays import Floats, Ints
from solvers.hmm.trellis import Batch, offsets_of


def stochastic_rows(what: str, rows: Floats, states: Labels, normalize: bool) -> Floats:
    """A copy whose rows sum to 1."""
    if (bad := np.argwhere(~((rows >= 0) & (rows < 1e150)))).size:
        state, column = bad[0]
        raise InputError(
            f"The {what} of {states.describe(state)} hold {rows[state, column]} in column {column}. "
            "Give probabilities from 0 to 1."
        )
    sums = rows.sum(axis=1)
    if (wrong := np.flatnonzero(sums == 0 if normalize else np.abs(sums - 1) > SUM_TOLERANCE)).size:
        remedy = "Pass normalize=True to rescale the rows" if sums[wrong[0]] else "Give it a distribution"
        ending = ", or give the chance of ending as final=" if what == "transitions" else ""
        raise InputError(
            f"The {what} of {states.describe(wrong[0])} sum to {sums[wrong[0]]:.10g}, not 1. {remedy}{ending}."
        )
    return rows / sums[:, None]


def table(what: str, value: Any, dimensions: int, n_states: int | None = None) -> Floats:
    array = floats(what, value)
    if array.ndim != dimensions or not array.size or len(array) != (n_states or array.shape[-1]):
        wanted = "a square matrix" if n_states is None else f"one {'row' if dimensions == 2 else 'number'} a state"
        raise InputError(f"{what} has shape {array.shape}. Give {wanted}{f': {n_states}' if n_states else ''}.")
    return array


def as_sequences(given: Any, symbols: Labels | None = None) -> tuple[list[Any], bool]:
    """One sequence or several, as a list of them, and whether there were several."""
    items = _listed(given, "The sequence")
    first = items[0] if len(items) else None
    is_name = isinstance(first, tuple) and symbols is not None and symbols.is_name(first)
    if not isinstance(first, list | tuple | range | np.ndarray) or is_name:
        sequences, several = [items], False
    elif isinstance(items, np.ndarray) and items.ndim == 2 and items.shape[1] == 1 < len(items):
        raise InputError(
            f"An array of shape {items.shape} could be one sequence or many of one symbol each. "
            "Give array.ravel() for the first, or array.tolist() for the second."
        )
    else:
        sequences, several = [_listed(item, f"Sequence {k}") for k, item in enumerate(items)], True
    for number, sequence in enumerate(sequences):
        if not len(sequence):
            raise InputError(f"{place(number, several)} is empty. Give at least one symbol.")
    return sequences, several


def place(number: int, several: bool) -> str:
    return f"Sequence {number}" if several else "The sequence"


def _listed(items: Any, what: str) -> Any:
    if isinstance(items, list) or (isinstance(items, np.ndarray) and items.ndim):
        return items
    if not np.iterable(items):
        raise InputError(f"{what} is {items!r}. Give a list of symbols.")
    return list(items)


def encode(sequences: list[Any], labels: Labels, several: bool) -> Batch:
    """Where there are names, only names are taken: 3 could otherwise be a name or a position."""
    offsets = offsets_of([len(sequence) for sequence in sequences])
    if isinstance(labels.names, range):
        with suppress(TypeError, ValueError):  # the slow way below finds the place of what is wrong
            numbers = numbers_below("The symbols", np.concatenate(sequences), len(labels))
            return Batch(numbers.astype(np.int64, copy=False).reshape(offsets[-1]), offsets)
    return Batch.of([_by_name(each, labels, place(k, several)) for k, each in enumerate(sequences)])


def _by_name(sequence: Any, labels: Labels, what: str) -> Ints:
    named = not isinstance(labels.names, range)
    numbers = []
    for position, item in enumerate(sequence.tolist() if isinstance(sequence, np.ndarray) else sequence):
        try:
            if named and not labels.is_name(item):
                raise InputError(f"There is no {labels.kind} {item!r}. {suggestion(item, labels.names[:10_000])}")
            numbers.append(labels.number(item))
        except InputError as error:
            raise InputError(f"{what}, position {position}: {error}") from None
    return np.array(numbers, np.int64)


def labels_in(kind: str, sequences: list[Any], names: Iterable[Hashable] | None) -> Labels:
    """The given names, or else the values found."""
    found = read_sequences(sequences)[0].names if names is None else _listed(names, f"The list of {kind}s")
    numbered = all(type(name) is int and name == number for number, name in enumerate(found))
    return Labels(kind, len(found), None if numbered else found)


def decode(numbers: Ints, batch: Batch, labels: Labels) -> list[Any]:
    """One piece a sequence: a list of names, or an array of numbers if there are no names."""
    pieces = batch.split(numbers)
    if isinstance(labels.names, range):
        return pieces
    return [[labels.names[number] for number in piece.tolist()] for piece in pieces]


def unzipped(sequences: Any) -> tuple[list[list[Any]], list[list[Any]]]:
    """Sequences of (symbol, state) pairs, as sequences of symbols and sequences of states."""
    advice = "Give a list of sequences, each a list of (symbol, state) pairs."
    symbols, states = [], []
    for number, sequence in enumerate(_listed(sequences, "The data")):
        pairs = _listed(sequence, f"Sequence {number}")
        for pair in pairs:
            if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
                raise InputError(f"Sequence {number} holds {pair!r:.60}. {advice}")
        if len(pairs):
            symbols.append([pair[0] for pair in pairs])
            states.append([pair[1] for pair in pairs])
    if not symbols:
        raise InputError(f"There is nothing to count. {advice}")
    return symbols, states
