"""A time limit made into a horizon that the agent sees."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.encodings import Encoding, Index
from mdpgym.errors import InputError
from mdpgym.models.view import View
from mdpgym.wrappers.adapters import EffectWrapper
from mdpgym.wrappers.effects import Effect, Traits
from solvers.arrays import Ints


class _Clock(Effect):
    name = "ClockWrapper"
    adds_clock = True

    def __init__(self, inner: Traits) -> None:
        super().__init__(inner)
        if inner.clocked:
            raise InputError("This environment already shows the time step, so it needs no ClockWrapper.")
        if inner.time_limit is None:
            raise InputError("ClockWrapper needs a time limit. Make the environment with max_episode_steps=H.")
        self._symbols, self._horizon = self.need_symbols(), inner.time_limit
        self.space = spaces.MultiDiscrete([*self._symbols.sizes, self._horizon + 1])

    def start(self, seen: Any, rng: np.random.Generator) -> Any:
        return 0 if type(seen) is int else np.zeros(len(seen), dtype=np.int64)

    def advance(self, memory: Any, action: Any, sent: Any, seen: Any, ended: Any, rng: np.random.Generator) -> Any:
        return memory + 1

    def ends(self, memory: Any) -> Any:
        return memory >= self._horizon

    def show(self, memory: Any, observation: Any, clock: Any) -> Any:
        digits = self._symbols.digits(self._symbols.read(observation)[0])
        return np.concatenate([digits, np.asarray(memory)[..., None]], axis=-1)

    def _describe(self, inner: Blueprint) -> Blueprint:
        if inner.time_limit != self._horizon:
            raise InputError(
                f"ClockWrapper counts to {self._horizon}, but a time limit outside it ends episodes after "
                f"{inner.time_limit} steps. Put that limit inside the ClockWrapper."
            )
        shown, count = inner.view.shown, inner.view.n_observations
        encoding = Index(count, self._horizon) if type(inner.encoding) is Index else _Timed(self, inner.encoding)
        return Blueprint(View(inner.mdp.replace(horizon=self._horizon), shown, count), encoding, self._horizon)


class _Timed(Encoding):
    clocked = True

    def __init__(self, effect: _Clock, inner: Encoding) -> None:
        self._effect, self._inner, self.space = effect, inner, effect.space

    def __call__(self, numbers: Ints, clock: Ints) -> np.ndarray:
        return self._effect.show(clock, self._inner(numbers, clock), 0)


class ClockWrapper(EffectWrapper):
    """Adds the number of steps taken to each discrete observation, as a last component.

    The environment's time limit H becomes a horizon: step H returns `terminated=True`, and the objective is
    the sum of H rewards, discounted as before.
    """

    effect_type = _Clock
    wrap_blueprint = EffectWrapper.wrap_blueprint

    def __init__(self, env: Any) -> None:
        super().__init__(env)
