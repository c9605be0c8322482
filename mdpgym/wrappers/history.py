"""A window of the last few observations."""

from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.encodings import Encoding, Index
from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import MAX_PAIRS
from mdpgym.models.product import memory_length
from mdpgym.models.view import View
from mdpgym.wrappers.adapters import EffectWrapper
from mdpgym.wrappers.effects import MachineEffect, Traits
from solvers.arrays import Ints
from solvers.machines import Window, integer_type

_MOST_REMEMBERED = 20_000  # slots of the stacks that one environment has shown, kept because decoding is slow
_USE_STACK = 'Use encoding="stack", or a smaller order.'


class _History(MachineEffect):
    name = "HistoryWrapper"
    remedy = "Use a smaller order."

    def __init__(
        self, inner: Traits, order: int = 2, encoding: str = "index", actions: bool = False, padding: str = "blank"
    ) -> None:
        super().__init__(inner)
        for what, given, valid in (
            ("encoding", encoding, ("index", "stack")),
            ("padding", padding, ("blank", "repeat")),
        ):
            if given not in valid:
                raise InputError(f"There is no {what} {given!r}. {suggestion(given, valid)}")
        if not isinstance(actions, bool | np.bool_):
            raise InputError(f"actions is {actions!r}. Give True or False.")
        order = memory_length("The order", order)
        self._symbols, self._stacked = self.need_symbols(), encoding == "stack"
        self._window = window = Window(
            self._symbols.count, order, self.need_actions() if actions else 0, padding == "blank"
        )
        self.use(window)
        if self._stacked:
            action = [window.width] if actions else []
            older = [size + window.blank for size in self._symbols.sizes] + action
            sizes = self._symbols.sizes + action + older * (order - 1)
            self.space = spaces.MultiDiscrete(sizes + self._symbols.clock_size)
            self._blank_slot = np.array(self._symbols.sizes + [window.n_actions] * actions)
            self._recent: dict[int, Ints] = {}
            places = [window.base**place for place in reversed(range(order))]
            self._places = np.array(places, dtype=integer_type(window.n_memories))
        elif integer_type(window.n_memories) is object:
            raise InputError(f"A window of order {order} has more than 2**62 values to number. {_USE_STACK}")
        else:
            self.space = self._symbols.index_space(window.n_memories)

    def show(self, memory: Any, observation: Any, clock: Any) -> Any:
        if not self._stacked:
            return self._symbols.index(memory, clock)
        if type(memory) is not int:
            return self._symbols.with_clock(self._stacks(memory), clock)
        if (stack := self._recent.get(memory)) is None:
            if len(self._recent) * len(self._places) > _MOST_REMEMBERED:
                self._recent.clear()
            stack = self._recent[memory] = self._stacks(memory)
        return self._symbols.with_clock(stack.copy(), clock)

    def _stacks(self, memory: Any) -> Ints:
        window = self._window
        slots = np.asarray(memory, dtype=self._places.dtype)[..., None] // self._places % window.base
        columns = self._symbols.digits(slots // window.width)
        if window.n_actions:
            columns = np.concatenate([columns, (slots % window.width).astype(np.int64)[..., None]], axis=-1)
        if window.blank:
            columns[slots == window.base - 1] = self._blank_slot
        return columns.reshape(*slots.shape[:-1], -1)

    def _describe(self, inner: Blueprint) -> Blueprint:
        count = self._window.n_memories
        if not self._stacked and count * inner.mdp.n_actions > MAX_PAIRS:
            raise InputError(
                f"A window of order {self._window.order} has {count:,} indices, each with {inner.mdp.n_actions} "
                f"actions; the limit for an exact model is {MAX_PAIRS:,} such pairs. {_USE_STACK}"
            )
        mdp, _, shown = self.product(inner)
        encoding: Encoding
        if self._stacked:
            windows, shown = np.unique(shown, return_inverse=True)
            encoding, count = _Stacks(self, windows), len(windows)
        else:
            encoding = Index(count, inner.observed_horizon)
        return Blueprint(View(mdp, shown, count, inner.view), encoding, inner.time_limit)


class _Stacks(Encoding):
    """Observation n is the n-th of the windows that can occur."""

    def __init__(self, effect: _History, windows: np.ndarray) -> None:
        self._effect, self._windows = effect, windows
        self.space, self.clocked = effect.space, effect.inner.clocked

    def __call__(self, numbers: Ints, clock: Ints) -> np.ndarray:
        return self._effect.show(self._windows[numbers], None, clock)


class HistoryWrapper(EffectWrapper):
    """Shows the last `order` observations, newest first. `env` is single or vector, with discrete observations.

    Args:
        encoding: "index" gives one number, with the newest observation as its most significant digit. "stack"
            gives a `MultiDiscrete` with one component for each. An observed time step stays, as a last component.
        actions: put beside each observation the action that led to it.
        padding: "blank" fills the slots before the start with an extra symbol, N, and gives the first
            observation the extra action A. "repeat" repeats the first observation, after action 0, which
            gives the plain N^order numbering but makes a start look like a real history.
    """

    effect_type = _History
    wrap_blueprint = EffectWrapper.wrap_blueprint

    def __init__(
        self,
        env: Any,
        order: int = 2,
        encoding: Literal["index", "stack"] = "index",
        actions: bool = False,
        padding: Literal["blank", "repeat"] = "blank",
    ) -> None:
        super().__init__(env, order=order, encoding=encoding, actions=actions, padding=padding)
