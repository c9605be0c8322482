"""The T, O and R tables of a .pomdp file, kept as their statements so that wildcards take no memory."""

import math
from typing import NamedTuple

import numpy as np

from mdpgym.models.inputs import SUM_TOLERANCE
from mdpgym.models.product import check_growth
from solvers.arrays import Floats, Ints, distinct

ALL = -1


class Cells(NamedTuple):
    place: Ints  # (axes, n), with ALL for a wildcard
    value: Floats
    statement: Ints


class Table:
    """A later statement overwrites an earlier one, and a cell that none of them names is 0."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self.name, self.shape = name, shape
        self.lines: list[int] = []
        self.n_assigned = 0
        self._single: list[tuple[int, ...]] = []
        self._values: list[float] = []
        self._blocks: list[Cells] = []

    def fill(self, index: tuple[int, ...], value: float, line: int) -> None:
        """One value for all the cells that begin with `index`."""
        self._single.append((*index, *[ALL] * (len(self.shape) - len(index)), len(self.lines)))
        self._values.append(value)
        self.lines.append(line)

    def assign(self, index: tuple[int, ...], places: tuple[Ints, ...], values: Floats, line: int) -> None:
        """These values at `places` along the remaining axes, and 0 in the other cells that begin with `index`."""
        self.fill(index, 0.0, line)
        self.n_assigned += len(values)
        full = np.array(np.broadcast_arrays(*index, *places), dtype=np.int64)
        self._blocks.append(Cells(full, values, np.full(len(values), len(self.lines))))
        self.lines.append(line)

    def fewest_in_a_row(self) -> int:
        """How many cells a row needs at least, to sum to 1."""
        largest = max([0.0, *self._values, *(block.value.max(initial=0.0) for block in self._blocks)])
        return math.ceil(min((1 - 2 * SUM_TOLERANCE) / float(largest), self.shape[-1])) if largest else 1

    def _patterns(self) -> dict[tuple[int, ...], Cells]:
        """The cells of all statements, grouped by the axes that they name."""
        single = np.array(self._single, dtype=np.int64).reshape(-1, len(self.shape) + 1).T
        blocks = [Cells(single[:-1], np.array(self._values), single[-1]), *self._blocks]
        cells = Cells._make(np.concatenate(column, axis=-1) for column in zip(*blocks, strict=True))
        pattern = (1 << np.arange(len(self.shape))) @ (cells.place != ALL)
        groups: dict[tuple[int, ...], Cells] = {}
        for code in np.unique(pattern).tolist():
            axes = tuple(axis for axis in range(len(self.shape)) if code >> axis & 1)
            groups[axes] = Cells._make(column[..., pattern == code] for column in cells)
        return groups

    def _keys(self, index: Ints, axes: tuple[int, ...]) -> Ints:
        keys = np.zeros(index.shape[1], dtype=np.int64)
        for axis in axes:
            keys = keys * self.shape[axis] + index[axis]
        return keys

    def look_up(self, index: Ints) -> tuple[Floats, Ints]:
        """The value of each of the cells `index`, (axes, n), and the statement that gave it, or -1."""
        values, latest = np.zeros(index.shape[1]), np.full(index.shape[1], -1)
        for axes, cells in self._patterns().items():
            known, wanted = self._keys(cells.place, axes), self._keys(index, axes)
            order = np.lexsort((cells.statement, known))
            found = order[np.searchsorted(known[order], wanted, side="right") - 1]
            newer = (known[found] == wanted) & (cells.statement[found] > latest)
            values[newer], latest[newer] = cells.value[found[newer]], cells.statement[found[newer]]
        return values, latest

    def nonzero(self, source: str) -> Cells:
        """The cells that are not 0, in C order."""
        every = tuple(range(len(self.shape)))
        strides = [math.prod(self.shape[axis + 1 :]) for axis in every]
        groups = {axes: cells.place[:, cells.value != 0] for axes, cells in self._patterns().items()}
        free = {axes: [axis for axis in every if axis not in axes] for axes in groups}
        count = sum(index.shape[1] * math.prod(self.shape[a] for a in free[axes]) for axes, index in groups.items())
        check_growth(f"{source}: {self.name}", self.shape[1], count, "Write its rows without wildcards.")
        keys: list[np.ndarray] = [np.zeros(0, dtype=np.int64)]
        for axes, index in groups.items():
            flat = strides @ np.maximum(index, 0)
            for axis in free[axes]:
                flat = (flat[:, None] + strides[axis] * np.arange(self.shape[axis])).ravel()
            keys.append(flat)
        index = np.array(np.unravel_index(distinct(np.concatenate(keys)), self.shape))
        values, statement = self.look_up(index)
        return Cells(index[:, values != 0], values[values != 0], statement[values != 0])
