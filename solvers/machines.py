"""Small machines that stand between an agent and a model, each with a memory that is one integer.

Their rules are plain integer arithmetic, so the same lines run on Python numbers for one environment, on
arrays for a batch, and on every reachable case at once for the exact model.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.sparse as sp

from .arrays import Bools, Floats, Ints
from .rows import Rows, row_of_entries


def integer_type(count: int) -> Any:
    """The dtype that holds the numbers below `count`: int64 where it can, and otherwise Python's integers."""
    return np.int64 if count < 2**62 else object


class Machine(ABC):
    """A step draws one of `branches`, sends an action to the model, and stores what the model then shows.

    `symbol` is the number of the model's observation, after it has passed through `channel`.
    """

    n_memories: int
    branches: tuple[float, ...] = (1.0,)
    channel: sp.csr_array | None = None
    keeps_mask: bool = True  # whether the model's mask still applies to the agent's choice, and may be shown

    @abstractmethod
    def start(self, symbol: Any) -> Any: ...

    def send(self, memory: Any, action: Any, branch: Any) -> Any:
        return action

    @abstractmethod
    def advance(self, memory: Any, action: Any, sent: Any, symbol: Any) -> Any: ...

    @abstractmethod
    def contents(self, memory: int) -> tuple[int | None, ...]:
        """The symbols and actions that a memory holds, newest first, with None for a blank."""

    def most_memories(self, rows: Rows, starts: Bools, symbol: Ints) -> Floats:
        """(S,): a bound on how many memories can go with each state of this model."""
        return np.full(rows.n_states, float(min(self.n_memories, 10**200)))


class Window(Machine):
    """The last `order` slots as digits in `base`, the newest the most significant.

    A slot is a symbol or, if `n_actions` is not 0, `symbol * width + the action that led to it`. With `blank`,
    the first symbol follows action `n_actions`, and the slots before it hold the digit `base - 1`. Otherwise
    it follows action 0, and its slot is repeated.
    """

    def __init__(self, n_symbols: int, order: int, n_actions: int = 0, blank: bool = True) -> None:
        self.order, self.n_actions, self.blank = order, n_actions, blank
        self.width = n_actions + blank if n_actions else 1
        self.base = n_symbols * self.width + blank
        self._top = self.base ** (order - 1)
        self._every_digit = sum(self.base**place for place in range(order))
        self.n_memories = n_symbols * self.width * self._top

    def start(self, symbol: Any) -> Any:
        if self.blank:
            return (symbol * self.width + self.n_actions + 1) * self._top - 1
        return symbol * self.width * self._every_digit

    def advance(self, memory: Any, action: Any, sent: Any, symbol: Any) -> Any:
        slot = symbol * self.width + action if self.n_actions else symbol
        return slot * self._top + memory // self.base

    def contents(self, memory: int) -> tuple[int | None, ...]:
        held: list[int | None] = []
        for slot in _digits(memory, self.base, self.order):
            parts = divmod(slot, self.width) if self.n_actions else (slot,)
            held += [None] if self.blank and slot == self.base - 1 else parts
        return tuple(held)

    def most_memories(self, rows: Rows, starts: Bools, symbol: Ints) -> Floats:
        # A window is the image of a path, so count the paths that end in each state.
        row = row_of_entries(rows.indptr)
        origin = row if self.n_actions else row // rows.n_actions
        shape = (rows.n_states, rows.n_states * (rows.n_actions if self.n_actions else 1))
        arrivals = sp.csr_array((np.ones(len(row), dtype=bool), (rows.target, origin)), shape=shape)
        count, most = np.ones(rows.n_states), float(self.width)
        for _ in range(self.order):
            paths = arrivals @ (np.repeat(count, rows.n_actions) if self.n_actions else count)
            count, most = np.minimum(paths + starts, most), min(most * min(self.base, 10**100), 1e200)
        return count


class Noise(Window):
    """Shows a draw from `channel[symbol]`. The mask is hidden, as it could give the truth away."""

    keeps_mask = False

    def __init__(self, channel: sp.csr_array) -> None:
        super().__init__(channel.shape[1], 1)
        self.channel = channel

    def most_memories(self, rows: Rows, starts: Bools, symbol: Ints) -> Floats:
        assert self.channel is not None
        return np.diff(self.channel.indptr)[symbol].astype(np.float64)


class Sticky(Machine):
    """With `probability`, sends the action that it sent last. Memory 0 means that it has sent none."""

    def __init__(self, n_actions: int, probability: float) -> None:
        self.n_memories = n_actions + 1
        self.branches = (1 - probability, probability)

    def start(self, symbol: Any) -> Any:
        return symbol * 0

    def send(self, memory: Any, action: Any, branch: Any) -> Any:
        return action + (memory - 1 - action) * branch * (memory > 0)

    def advance(self, memory: Any, action: Any, sent: Any, symbol: Any) -> Any:
        return sent + 1

    def contents(self, memory: int) -> tuple[int | None, ...]:
        return (memory - 1 if memory else None,)


class Delay(Machine):
    """A queue of `delay` actions, at first all `waiting`. Today's mask says nothing about the step they reach."""

    keeps_mask = False

    def __init__(self, n_actions: int, delay: int, waiting: int) -> None:
        self._n_actions, self._delay, self._top = n_actions, delay, n_actions ** (delay - 1)
        self._first = sum(waiting * n_actions**place for place in range(delay))
        self.n_memories = n_actions**delay

    def start(self, symbol: Any) -> Any:
        return symbol * 0 + self._first

    def send(self, memory: Any, action: Any, branch: Any) -> Any:
        return memory % self._n_actions

    def advance(self, memory: Any, action: Any, sent: Any, symbol: Any) -> Any:
        return action * self._top + memory // self._n_actions

    def contents(self, memory: int) -> tuple[int, ...]:
        return tuple(_digits(memory, self._n_actions, self._delay))


def _digits(number: int, base: int, count: int) -> list[int]:
    """Most significant first."""
    digits = []
    for _ in range(count):
        number, digit = divmod(number, base)
        digits.append(digit)
    return digits[::-1]
