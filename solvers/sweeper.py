"""The working state of value iteration and its relatives."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from .answer import largest
from .arrays import EPS, Floats, Ints, frozen
from .backup import OwnRows, backup, gather_policy, policy_sweep
from .dynamics import Dynamics
from .parallel import ENTRIES_WORTH_THREADS, in_parallel
from .rows import indptr_of
from .twins import Twins

_ENTRIES_WORTH_SCREENING = 4  # a row; for fewer, skipping a row costs about as much as summing it
_ENTRIES_A_TWIN = 8  # what a row costs once its sum is known
_SLOW = 0.6  # of the change, left after two sweeps


class Sweeper:
    """Holds `values`, which callers may change in place, and the `policy` that was greedy in the last backup.

    `in_place` makes every sweep Gauss-Seidel. Otherwise `previous` holds what the last backup started from.
    """

    def __init__(
        self,
        model: Dynamics,
        discount: float,
        start: Floats | None,
        *,
        policy: Ints | None = None,
        step_size: float = 1.0,
        in_place: bool = False,
    ) -> None:
        self._model, self._discount, self._step_size = model, discount, step_size
        self.values = np.zeros(model.n_states) if start is None else start.copy()
        self.previous = self.values if in_place else np.zeros(model.n_states)
        self.policy = np.array(model.first_row[:-1] if policy is None else policy, dtype=np.int32)
        self._scratch = self.values if in_place else np.empty(model.n_states)
        self._twins = None if in_place else Twins.of(model)
        screens = len(model.data) > _ENTRIES_WORTH_SCREENING * model.n_rows and not in_place and not self._twins
        self._ceiling, self._rise = model.reward.copy() if screens else np.empty(0), 0.0
        self._gathered = np.full(model.n_states, -1, dtype=np.int32)
        self._is_at_zero = start is None
        self._uses_threads = len(model.data) >= ENTRIES_WORTH_THREADS and not in_place and not self._twins
        share = _ENTRIES_A_TWIN * model.n_rows / len(model.data) if self._twins else 1.0
        self.backup_cost = share * model.n_rows / model.n_states  # in sweeps of one policy

    @cached_property
    def _room(self) -> OwnRows:
        model = self._model
        if model.longest_row * model.n_rows <= 1.2 * len(model.data):
            first = np.arange(model.n_states + 1, dtype=np.int32) * np.int32(model.longest_row)
        else:
            first = indptr_of(np.maximum.reduceat(np.diff(model.indptr), model.first_row[:-1]))
        entries = np.empty(first[-1], dtype=np.int32), np.empty(first[-1])
        return first, np.empty(model.n_states, dtype=np.int32), *entries, np.empty(model.n_states)

    def _own_rows(self) -> OwnRows:
        self._over_states(partial(gather_policy, *self._model.arrays[1:], self.policy, self._gathered, self._room))
        return self._room

    def _over_states(self, work: Callable[[tuple[int, int]], Any]) -> list[Any]:
        count = self._model.n_states
        return in_parallel(work, count) if self._uses_threads else [work((0, count))]

    def back_up(self) -> tuple[float, float, float, int]:
        """Returns the least and greatest change, the size of the largest value, and how many states switched."""
        model = self._model
        if self._is_at_zero:
            # Only the rewards count, so every row is read as if it were empty.
            self._is_at_zero, empty = False, frozen(np.zeros(model.n_rows + 1, dtype=np.int32))
            vectors: tuple[Floats, Floats, Ints, Floats] = self.previous, self.values, self.policy, np.empty(0)
            rows = model.first_row, empty, model.indices, model.data, model.reward
            return backup(*rows, self._discount, *vectors, 0.0, (0, model.n_states))
        if len(self._ceiling):
            # No row's value has risen by more than the values have, since the backup before.
            moved = float(np.subtract(self.values, self.previous, out=self._scratch).max())
            self._rise += self._discount * moved * (1 - model.leak_range[1 if moved < 0 else 0])
            size = largest(self.values) + abs(self._rise) + abs(moved)
            self._rise += 4 * (model.longest_row + 4) * EPS * size
            self._over_states(partial(policy_sweep, self._own_rows(), self._discount, 1.0, self.values, self.previous))
        self.values, self.previous = self.previous, self.values
        arrays, before = model.arrays, self.previous
        if self._twins:
            arrays, before = self._twins.arrays, np.concatenate([before, self._twins.distinct @ before])
        run = partial(backup, *arrays, self._discount, before, self.values, self.policy, self._ceiling, self._rise)
        least, greatest, sizes, switches = zip(*self._over_states(run), strict=True)
        return min(least), max(greatest), max(sizes), sum(switches)

    def sweep(self, most: int, enough: float, by_span: bool) -> tuple[int, float]:
        """Sweep under `policy` alone, until the largest change or the span of the changes is `enough`.

        Returns the number of sweeps, and that last change.
        """
        sweep = partial(policy_sweep, self._own_rows(), self._discount, self._step_size)
        there, back = partial(sweep, self.values, self._scratch), partial(sweep, self._scratch, self.values)
        sweeps, left, next_leap = 0, np.inf, 4
        trail: list[Floats] = []
        while sweeps < most and not left <= enough:
            self._over_states(there)
            lows, highs = zip(*self._over_states(back), strict=True)
            last, left = left, max(highs) - min(lows) if by_span else max(max(highs), -min(lows))
            sweeps += 2
            if trail or (sweeps >= next_leap and left > _SLOW * last and self.values is not self._scratch):
                trail.append(self.values.copy())
            if len(trail) == 3:
                self._leap(trail[1] - trail[0], trail[2] - trail[1], by_span)
                trail, next_leap = [], sweeps + 4 + sweeps // 4
        return sweeps, left

    def _leap(self, first: Floats, second: Floats, by_span: bool) -> None:
        """If two successive changes are parallel, one slow mode is left: add all its later changes at once."""
        if by_span:
            first -= first.mean()
            second -= second.mean()
        old, cross, new = (np.einsum("i,i", *pair) for pair in ((first, first), (first, second), (second, second)))
        if 0 < cross < old:
            ratio = cross / old
            if new - ratio * cross < 0.1 * (1 - ratio) ** 2 * new:
                self.values += ratio / (1 - ratio) * second
