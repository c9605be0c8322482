"""Rows that move alike, as when an order fixes the stock and demand then does the rest."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .arrays import Floats, Ints, frozen
from .dynamics import Dynamics
from .jit import kernel
from .parallel import ENTRIES_WORTH_THREADS, in_parallel

_LONG_ROWS, _MANY_ACTIONS, _LEAST_SAVING = 16, 6, 4


class Twins(NamedTuple):
    """The model in two steps: a row picks one of the `distinct` distributions, which is then drawn from.

    `arrays` is the first step, for the backup of a vector that holds the values and then `distinct @ values`.
    """

    distinct: sp.csr_array
    arrays: tuple[Ints, Ints, Ints, Floats, Floats]

    @classmethod
    def of(cls, model: Dynamics) -> "Twins | None":
        """None unless that saves most of the work of a backup."""
        if len(model.data) < _LONG_ROWS * model.n_rows or model.n_rows < _MANY_ACTIONS * model.n_states:
            return None
        kind = np.empty(model.n_rows, dtype=np.int32)

        def sort(rows: tuple[int, int]) -> tuple[int, int, Ints] | None:
            first, end = rows
            examples = np.empty((end - first) // _LEAST_SAVING, dtype=np.int32)
            table = np.full(1 << (2 * len(examples)).bit_length(), -1, dtype=np.int32)
            arrays = model.indptr[first : end + 1], model.indices, model.data.view(np.int64)
            count = _sort_rows(*arrays, table, kind[first:end], examples)
            return None if count < 0 else (first, end, first + examples[:count])

        # Each thread numbers its own rows, which may leave a few copies among the distinct ones.
        parts = in_parallel(sort, model.n_rows) if len(model.data) >= ENTRIES_WORTH_THREADS else [sort((0, len(kind)))]
        examples = np.empty(0, dtype=np.int32)
        for part in parts:
            if part is None:
                return None
            kind[part[0] : part[1]] += len(examples)
            examples = np.append(examples, part[2])
        steps = np.arange(model.n_rows + 1, dtype=np.int32), kind + np.int32(model.n_states), np.ones(model.n_rows)
        arrays = model.first_row, frozen(steps[0]), frozen(steps[1]), frozen(steps[2]), model.reward
        return cls(model.moves[examples], arrays)


@kernel
def _sort_rows(indptr: Ints, indices: Ints, bits: Ints, table: Ints, kind: Ints, examples: Ints) -> int:
    """Number the distinct rows, through a hash table. Returns their count, or -1 if that is not going to pay."""
    count = misses = 0
    for row in range(len(kind)):
        first, end = indptr[row], indptr[row + 1]
        key = np.int64(end - first)
        for entry in range(first, end, max(1, (end - first) // 3)):
            key = (key ^ bits[entry] ^ indices[entry]) * 6364136223846793005
        slot = (key >> 32) & (len(table) - 1)
        while table[slot] >= 0:
            other = examples[table[slot]]
            differences = np.int64(indptr[other + 1] - indptr[other] != end - first)
            if not differences:
                theirs, ours = np.uint64(indptr[other]), np.uint64(first)
                for step in range(np.uint64(end - first)):
                    differences |= bits[ours + step] ^ bits[theirs + step]
                    differences |= indices[ours + step] ^ indices[theirs + step]
            if not differences:
                break
            misses += 1
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            if count == len(examples):
                return -1
            table[slot], examples[count] = count, row
            count += 1
        if misses > len(kind):
            return -1
        kind[row] = table[slot]
    return count
