"""Discrete observations of any shape, as numbers."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from mdpgym.envs.blueprint import Blueprint
from mdpgym.errors import InputError
from solvers.arrays import Ints
from solvers.machines import integer_type


class Symbols:
    """Numbers the points of a discrete space, with the first component as the most significant digit.

    If `clocked`, the last component is the time step, which is kept apart. Observations may be single or batched.
    """

    def __init__(self, space: spaces.Space, clocked: bool, wrapper: str) -> None:
        ranges = _ranges(space, wrapper)
        self.space, self.clocked = space, clocked
        self.clock_size = [ranges.pop()[1]] if clocked else []
        self.sizes = [size for _, size in ranges]
        self.count = math.prod(self.sizes)
        self._lows, self._limits = (np.array(column) for column in zip(*ranges, strict=True))
        strides = [math.prod(self.sizes[place + 1 :]) for place in range(len(self.sizes))]
        self._strides = np.array(strides, dtype=integer_type(self.count))
        self._is_number = isinstance(space, spaces.Discrete) and space.start == 0

    def read(self, observation: Any) -> tuple[Any, Any]:
        """The number and the time step (0 without a clock). The number of a single observation is an `int`."""
        if self._is_number and type(observation) in (np.int64, int) and 0 <= observation < self.count:
            return int(observation), 0
        components = _components(self.space, observation)
        digits = components[..., : len(self.sizes)] - self._lows
        if ((digits < 0) | (digits >= self._limits)).any():
            raise InputError(f"The environment gave the observation {observation}, which is outside {self.space}.")
        number = digits @ self._strides
        return int(number) if digits.ndim == 1 else number, components[..., -1] if self.clocked else 0

    def of_states(self, blueprint: Blueprint) -> np.ndarray:
        """(S,): the number of what each state of the model shows."""
        shown = blueprint.view.shown
        return self.read(blueprint.encoding(shown, np.zeros_like(shown)))[0]

    def digits(self, number: Any) -> Ints:
        """(..., components), each counted from 0."""
        return (np.asarray(number)[..., None] // self._strides % self._limits).astype(np.int64)

    def with_clock(self, columns: Ints, clock: Any) -> Ints:
        return np.concatenate([columns, np.asarray(clock)[..., None]], axis=-1) if self.clocked else columns

    def index_space(self, count: int) -> spaces.Space:
        return spaces.MultiDiscrete([count, *self.clock_size]) if self.clocked else spaces.Discrete(count)

    def index(self, number: Any, clock: Any) -> Any:
        """A point of `index_space`."""
        if self.clocked:
            return np.stack([number, clock], axis=-1, dtype=np.int64)
        return np.int64(number) if type(number) is int else number.astype(np.int64)


def _ranges(space: spaces.Space, wrapper: str) -> list[tuple[int, int]]:
    """The lowest value and the number of values of each component."""
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    if isinstance(space, spaces.MultiBinary):
        return [(0, 2)] * math.prod(space.shape)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return [item for key in _keys(space) for item in _ranges(space[key], wrapper)]
    raise InputError(
        f"{wrapper} needs discrete observations, but the environment shows a {type(space).__name__}. "
        "Apply it before the wrapper or the encoding that makes them continuous."
    )


def _components(space: Any, observation: Any) -> Ints:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return np.concatenate([_components(space[key], observation[key]) for key in _keys(space)], axis=-1)
    array = np.asarray(observation, dtype=np.int64)
    return array.reshape(*array.shape[: array.ndim - len(space.shape)], math.prod(space.shape))


def _keys(space: spaces.Tuple | spaces.Dict) -> list[Any]:
    return list(space.keys() if isinstance(space, spaces.Dict) else range(len(space)))
