"""Counts of the transitions seen so far, in memory that grows with the distinct ones."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..jit import kernel
from .loop import STOPPED, Diary

END_OF_LIST = -1
TARGET, COUNT, NEXT = range(3)


class Experience(NamedTuple):
    """Row `cell * A + action` has a linked list of the cells that it led to. Stopping is cell number `n_cells`."""

    n_cells: int
    visits: Ints
    mean_reward: Floats
    squared_deviations: Floats
    first: Ints
    entries: Ints  # (capacity, 3), with the columns named above
    used: int

    @classmethod
    def none(cls, n_cells: int, n_actions: int) -> "Experience":
        n_rows = n_cells * n_actions
        lists = np.full(n_rows, END_OF_LIST), np.empty((0, 3), np.int64)
        return cls(n_cells, np.zeros(n_rows, np.int64), np.zeros(n_rows), np.zeros(n_rows), *lists, 0)

    def extended(self, diary: Diary, steps: int) -> "Experience":
        """With the diary's first `steps` transitions added. This one must not be used afterwards."""
        if self.used + steps > len(self.entries):
            self = self._replace(entries=np.resize(self.entries, (2 * (self.used + steps), 3)))
        return self._replace(used=_add(self, diary, steps))


@kernel
def _add(experience: Experience, diary: Diary, steps: int) -> int:
    n_cells, visits, mean_reward, squared_deviations, first, entries, used = experience
    for step in range(steps):
        row, reward = diary.row[step], diary.reward[step]
        arrived = n_cells if diary.arrived[step] == STOPPED else diary.arrived[step]
        visits[row] += 1
        surprise = reward - mean_reward[row]
        mean_reward[row] += surprise / visits[row]
        squared_deviations[row] += surprise * (reward - mean_reward[row])
        entry = first[row]
        while entry != END_OF_LIST and entries[entry, TARGET] != arrived:
            entry = entries[entry, NEXT]
        if entry == END_OF_LIST:
            entry, used = used, used + 1
            entries[entry, TARGET], entries[entry, COUNT], entries[entry, NEXT] = arrived, 0, first[row]
            first[row] = entry
        entries[entry, COUNT] += 1
    return used
