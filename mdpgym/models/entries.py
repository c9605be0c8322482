"""The array layouts that users give, read into one list of outcomes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.models.inputs import check_size, flags, floats, numbers_below, whole_number
from solvers.arrays import EPS, Bools, Floats, Ints
from solvers.rows import indptr_of, row_of_entries


@dataclass
class Entries:
    """Outcomes in CSR order by `s * n_actions + a`, in arrays of their own. Only shapes and indices are checked."""

    n_states: int
    n_actions: int
    indptr: Ints
    target: Ints
    probability: Floats
    reward: Floats
    stops: Bools
    pair_reward: Floats | None = None  # (S * A,), if rewards were given by state or by state and action
    eps: float = EPS  # the precision in which the probabilities were given

    def keep(self, kept: Bools) -> None:
        if not kept.all():
            self.indptr = indptr_of(kept)[self.indptr]
            self.target, self.probability = self.target[kept], self.probability[kept]
            self.reward, self.stops = self.reward[kept], self.stops[kept]

    def add_stops(self, rows: Ints, probability: Floats) -> None:
        """Give each of `rows` one more outcome, which stops where it is and pays the row's own reward."""
        if not len(rows):
            return
        ends = self.indptr[rows + 1]
        self.target = np.insert(self.target, ends, rows // self.n_actions)
        self.probability = np.insert(self.probability, ends, probability)
        self.reward = np.insert(self.reward, ends, 0.0 if self.pair_reward is None else self.pair_reward[rows])
        self.stops = np.insert(self.stops, ends, True)
        self.indptr = self.indptr + indptr_of(np.bincount(rows, minlength=len(self.indptr) - 1))


def entries_of_lists(columns: tuple[Any, ...], n_states: int, n_actions: int) -> Entries:
    """From (state, action, next state, probability, reward, terminated): arrays that broadcast together."""
    n_states, n_actions = whole_number("n_states", n_states), whole_number("n_actions", n_actions)
    check_size(n_states, n_actions)
    checked = (
        numbers_below("state", columns[0], n_states),
        numbers_below("action", columns[1], n_actions),
        numbers_below("next_state", columns[2], n_states),
        floats("probability", columns[3]),
        floats("reward", columns[4]),
        flags("terminated", columns[5]),
    )
    try:
        state, action, *outcomes = np.broadcast_arrays(*checked)
    except ValueError:
        shapes = ", ".join(str(column.shape) for column in checked)
        raise InputError(f"The transition arrays have shapes {shapes}. They must broadcast together.") from None
    check_size(n_states, n_actions, state.size)
    row = (state.astype(np.int32) * np.int32(n_actions) + action.astype(np.int32)).ravel()
    dtypes = (np.int32, np.float64, np.float64, bool)
    copies = [np.array(column, dtype, order="C").ravel() for column, dtype in zip(outcomes, dtypes, strict=True)]
    if (row[1:] < row[:-1]).any():
        order = np.argsort(row, kind="stable")
        copies = [column[order] for column in copies]
    target, probability, reward, stops = copies
    indptr = indptr_of(np.bincount(row, minlength=n_states * n_actions))
    return Entries(n_states, n_actions, indptr, target, probability, reward, stops, eps=_precision(columns[3]))


def entries_of_matrices(transitions: Any, rewards: Any, action_first: bool = False) -> Entries:
    """From P as (S, A, S) or sparse (S * A, S), and R as (S,), (S, A) or shaped like P."""
    matrix = _matrix("transitions", transitions, action_first)
    n_rows, n_states = matrix.shape
    n_actions = n_rows // n_states
    check_size(n_states, n_actions, matrix.nnz)
    indptr, target = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32)
    pair_reward = None
    if _is_sparse(rewards) or (rewards := floats("rewards", rewards)).ndim == 3:
        table = _matrix("rewards", rewards, action_first)
        if table.shape != matrix.shape:
            raise InputError("Rewards by next state must have the same shape as the transitions.")
        rows = row_of_entries(indptr)
        reward = np.asarray(table[rows, target], dtype=np.float64) if len(rows) else np.zeros(0)
        # A NaN is a mistake even where it cannot be earned, so let it spoil its row.
        reward[np.isin(rows, row_of_entries(table.indptr)[np.isnan(table.data)])] = np.nan
    elif rewards.shape in ((n_states,), (n_states, n_actions)):
        pair_reward = np.broadcast_to(rewards.reshape(n_states, -1), (n_states, n_actions)).flatten()
        reward = np.repeat(pair_reward, np.diff(indptr))
    else:
        hint = " Transpose them." if rewards.shape == (n_actions, n_states) else ""
        raise InputError(
            f"The rewards have shape {rewards.shape}, but {n_states} states and {n_actions} actions need "
            f"({n_states},), ({n_states}, {n_actions}) or the shape of the transitions.{hint}"
        )
    probability, stops = matrix.data.astype(np.float64), np.zeros(len(target), dtype=bool)
    eps = _precision(transitions)
    return Entries(n_states, n_actions, indptr, target, probability, reward, stops, pair_reward, eps)


def _precision(array: Any) -> float:
    return float(np.finfo(np.float32).eps) if getattr(array, "dtype", None) == np.float32 else EPS


def _is_sparse(value: Any) -> bool:
    listed = isinstance(value, list | tuple) or (getattr(value, "dtype", None) == np.object_ and value.ndim == 1)
    return sp.issparse(value) or (listed and len(value) > 0 and all(map(sp.issparse, value)))


def _matrix(what: str, value: Any, action_first: bool) -> sp.csr_array:
    """As CSR, (S * A, S), with row `s * A + a`."""
    if not _is_sparse(value):
        return _dense_matrix(what, floats(what, value), action_first)
    if sp.issparse(value):
        matrix = checked_sparse(what, value)
    elif action_first and all(block.shape == (value[0].shape[0],) * 2 for block in value):
        matrix = sp.vstack([checked_sparse(what, block) for block in value], format="csr")
    else:
        raise InputError(f"A list of sparse {what} needs one (S, S) matrix an action, and action_first=True.")
    n_rows, n_states = matrix.shape
    if not n_rows or not n_states or n_rows % n_states:
        raise InputError(f"The sparse {what} have shape {matrix.shape}. Give (S * A, S), with row s * A + a.")
    return matrix[np.arange(n_rows).reshape(-1, n_states).T.ravel()] if action_first else matrix


def checked_sparse(what: str, matrix: Any) -> sp.csr_array:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(f"The sparse {what} must be a 2-D matrix of real numbers, (S * A, S).")
    check_size(matrix.shape[1], max(1, matrix.shape[0] // max(1, matrix.shape[1])))
    try:
        # Conversion runs compiled code, so the indices are checked first.
        if matrix.format in ("csr", "csc", "bsr"):
            matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
            matrix.check_format(full_check=True)
        elif matrix.format == "coo":
            matrix = sp.coo_array((matrix.data, matrix.coords), shape=matrix.shape)
        return sp.csr_array(matrix)
    except ValueError as error:
        raise InputError(f"The sparse {what} are malformed: {error}. Build the matrix again.") from None


def _dense_matrix(what: str, array: Floats, action_first: bool) -> sp.csr_array:
    if array.ndim != 3 or not array.size or array.shape[int(action_first)] != array.shape[2]:
        hint = ""
        if array.ndim == 3 and array.size and array.shape[int(not action_first)] == array.shape[2]:
            other = "(S, A, S): leave out action_first" if action_first else "(A, S, S): pass action_first=True"
            hint = f" This looks like {other}."
        elif array.ndim == 2 and array.shape[0] == array.shape[1]:
            hint = " For a single (S, S) matrix, use MarkovChain."
        layout = "(A, S, S)" if action_first else "(S, A, S), or a SciPy sparse (S * A, S)"
        raise InputError(f"The {what} have shape {array.shape}. Give {layout}.{hint}")
    by_state = array.transpose(1, 0, 2) if action_first else array
    return sparse_rows(by_state)


def sparse_rows(array: Floats) -> sp.csr_array:
    """The rows along the last axis. SciPy's own conversion is several times slower."""
    flat = array.reshape(-1, array.shape[-1])
    stored = flat != 0
    columns = np.broadcast_to(np.arange(flat.shape[1], dtype=np.int32), flat.shape)
    return sp.csr_array((flat[stored], columns[stored], indptr_of(stored.sum(axis=1))), flat.shape)
