"""A chain's matrix, from a user's array or from counts."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.entries import entries_of_matrices
from mdpgym.models.inputs import SUM_TOLERANCE, floats
from mdpgym.models.labels import Labels
from mdpgym.models.validation import validate
from solvers.arrays import Floats, Ints
from solvers.csr import keep_entries, row_sums
from solvers.rows import reduce_rows, row_of_entries


def read_matrix(
    transitions: Any, may_stop: bool, normalize: bool, states: Iterable[Hashable] | None
) -> tuple[sp.csr_array, Floats, Labels]:
    """The moves, the leak and the names, by the rules for an MDP with one action."""
    matrix = transitions if sp.issparse(transitions) else floats("transitions", transitions)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        hint = " For a model with actions, use MDP." if matrix.ndim == 3 else ""
        raise InputError(f"The transitions have shape {matrix.shape}. Give a square matrix, (S, S).{hint}")
    if hasattr(transitions, "columns") and hasattr(transitions, "index"):
        rows, columns = list(transitions.index), list(transitions.columns)
        if rows != columns and set(rows) == set(columns):
            raise InputError("The table's rows and columns are in different orders. Pass table[table.index].")
    size = matrix.shape[0]
    entries = entries_of_matrices(matrix if sp.issparse(matrix) else np.asarray(transitions)[:, None], np.zeros(size))
    labels = Labels("state", size, states)
    try:
        valid = validate(entries, labels, Labels("action", 1), may_stop=may_stop, normalize=normalize).rows
    except InputError as error:
        if "sums to" in str(error) and np.abs(matrix.sum(axis=0) - 1).max() <= SUM_TOLERANCE:
            raise InputError(f"{error} The columns do sum to 1: if they are the states left, transpose.") from None
        raise
    moves = sp.csr_array((valid.probability, valid.target, valid.indptr), shape=(size, size))
    if not valid.stops.any():
        return moves, np.zeros(size), labels
    on_the_spot = valid.stops & (valid.target == row_of_entries(valid.indptr))
    return keep_entries(moves, ~on_the_spot), reduce_rows(np.add, moves.data * on_the_spot, valid.indptr), labels


def count_moves(codes: Ints, lengths: Ints, size: int, stopped: bool) -> tuple[sp.csr_array, Floats, Floats]:
    """Maximum-likelihood moves, leak and start distribution, from sequences laid end to end."""
    ends = np.cumsum(lengths)
    goes_on = np.delete(np.arange(len(codes)), ends - 1)
    moves = sp.csr_array((np.ones(len(goes_on)), (codes[goes_on], codes[goes_on + 1])), shape=(size, size))
    leaves = row_sums(moves)
    stops = np.where(leaves == 0, 1, stopped * np.bincount(codes[ends - 1], minlength=size))
    moves.data /= (leaves + stops)[row_of_entries(moves.indptr)]
    return moves, stops / (leaves + stops), np.bincount(codes[ends - lengths], minlength=size) / len(lengths)
