"""How observation numbers are shown to an agent. Every encoding is a fixed function, so scoring stays exact."""

import re
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces

from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import random_stream
from mdpgym.models.layout import layout_of
from mdpgym.models.view import View
from solvers.arrays import Ints

ENCODINGS = ("index", "one-hot", "features", "random")
MAX_ONE_HOT = 100_000
MAX_FEATURES = 200_000_000  # in the whole table
_RANDOM = re.compile(r"random(?::([1-9][0-9]{0,8})(?::([0-9]{1,18}))?)?")
_RANDOM_FEATURES = 16


class Encoding(ABC):
    space: spaces.Space
    clocked: bool = False  # observations include the time step
    tabulable: bool = True  # they depend on nothing but the observation number and the time step
    is_normalised: bool = False  # they have been through VecNormalize

    @abstractmethod
    def __call__(self, numbers: Ints, clock: Ints) -> np.ndarray:
        """A fresh batch of observations, from (n,) observation numbers and (n,) time steps."""

    def one(self, number: int, clock: int) -> Any:
        return self(np.array([number]), np.array([clock]))[0]


class Index(Encoding):
    """The number itself, or (number, steps taken) with a horizon."""

    def __init__(self, count: int, horizon: int | None = None) -> None:
        self.clocked = horizon is not None
        self.space = spaces.Discrete(count) if horizon is None else spaces.MultiDiscrete([count, horizon + 1])

    def __call__(self, numbers: Ints, clock: Ints) -> np.ndarray:
        return np.stack([numbers, clock], axis=1, dtype=np.int64) if self.clocked else numbers.astype(np.int64)

    def one(self, number: int, clock: int) -> Any:
        return np.array((number, clock), dtype=np.int64) if self.clocked else np.int64(number)


class _Vectors(Encoding):
    """float32 vectors from `low` to 1. With a horizon, the last entry is the share of it that has passed."""

    def __init__(self, width: int, horizon: int | None, low: float) -> None:
        self.clocked, self._horizon = horizon is not None, horizon or 0
        self._width = width + self.clocked
        self.space = spaces.Box(low, 1.0, (self._width,), np.float32)

    @abstractmethod
    def _vectors(self, numbers: Any) -> np.ndarray:
        """For one number or for (n,), with room for the clock."""

    def __call__(self, numbers: Any, clock: Any) -> np.ndarray:
        vectors = self._vectors(numbers)
        if self.clocked:
            vectors[..., -1] = clock / self._horizon
        return vectors

    def one(self, number: int, clock: int) -> Any:
        return self(number, clock)


class OneHot(_Vectors):
    def __init__(self, count: int, horizon: int | None) -> None:
        if count > MAX_ONE_HOT:
            raise InputError(f'One-hot vectors of {count:,} entries pass the limit of {MAX_ONE_HOT:,}. Use "random".')
        super().__init__(count, horizon, 0.0)

    def _vectors(self, numbers: Any) -> np.ndarray:
        if not isinstance(numbers, np.ndarray):
            vector = np.zeros(self._width, dtype=np.float32)
            vector[numbers] = 1.0
            return vector
        vectors = np.zeros((len(numbers), self._width), dtype=np.float32)
        vectors[np.arange(len(numbers)), numbers] = 1.0
        return vectors


class Features(_Vectors):
    """Row n of a table shows observation n. No two rows are alike, or the optimum would be out of reach."""

    def __init__(self, table: np.ndarray, horizon: int | None, low: float) -> None:
        super().__init__(table.shape[1], horizon, low)
        self._table = np.zeros((len(table), self._width), dtype=np.float32)
        self._table[:, : table.shape[1]] = table
        rows = self._table.view(f"V{4 * self._width}").ravel()
        if (distinct := len(np.unique(rows))) < len(rows):
            raise InputError(f"These features tell only {distinct:,} of {len(rows):,} observations apart. Use more.")

    def _vectors(self, numbers: Any) -> np.ndarray:
        return self._table.take(numbers, axis=0)


def encoding_of(view: View, name: str) -> Encoding:
    """One of `ENCODINGS`. "random:32" has 32 features in place of 16, and "random:32:7" draws them with seed 7."""
    count, horizon = view.n_observations, view.mdp.horizon
    if name == "index":
        return Index(count, horizon)
    if name in ("one-hot", "one_hot"):
        return OneHot(count, horizon)
    if name == "features":
        return Features(_own_features(view), horizon, 0.0)
    if not (match := _RANDOM.fullmatch(str(name))):
        raise InputError(f"There is no encoding {name!r}. {suggestion(name, (*ENCODINGS, 'random:SIZE:SEED'))}")
    width = int(match[1] or _RANDOM_FEATURES)
    if count * width > MAX_FEATURES:
        raise InputError(f"{width:,} features for {count:,} observations pass the limit of {MAX_FEATURES:,} numbers.")
    return Features(2 * random_stream(int(match[2] or 0)).random((count, width), np.float32) - 1, horizon, -1.0)


def _own_features(view: View) -> np.ndarray:
    """Each scaled to run from 0 to 1."""
    if not view.shows_state:
        raise InputError('Features describe the state, which is hidden here. Use "index", "one-hot" or "random".')
    if (layout := layout_of(view.mdp)) is None:
        raise InputError(
            'This model has no features of its own. Name its states by numbers or tuples of numbers, or use "random".'
        )
    spans = np.ptp(layout.features, axis=0)
    return (layout.features - layout.features.min(axis=0)) / np.where(spans > 0, spans, 1.0)
