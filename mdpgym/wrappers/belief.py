"""The distribution of the hidden state, as the observation."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.encodings import Encoding
from mdpgym.errors import InputError
from mdpgym.models.pomdp import POMDP, pomdp_of
from mdpgym.wrappers.adapters import EffectWrapper
from mdpgym.wrappers.effects import Effect, Traits
from mdpgym.wrappers.stack import blueprint_of
from solvers.arrays import Floats, Ints


class Beliefs(Encoding):
    """An observation that depends on the whole episode: the belief over `pomdp`, then the share of time gone."""

    tabulable = False

    def __init__(self, inner: Blueprint) -> None:
        self.pomdp: POMDP = pomdp_of(inner.view)
        self.clocked, self._horizon = inner.encoding.clocked, inner.observed_horizon
        self.space = spaces.Box(0.0, 1.0, (self.pomdp.n_states + self.clocked,), np.float32)

    def show(self, beliefs: Floats, clock: Any) -> np.ndarray:
        if self._horizon:
            beliefs = np.concatenate([beliefs, np.asarray(clock)[..., None] / self._horizon], axis=-1)
        return np.array(beliefs, dtype=np.float32)

    def __call__(self, numbers: Ints, clock: Ints) -> np.ndarray:
        raise InputError(
            "A belief depends on the whole episode, so it cannot be tabulated, recoded or played natively. "
            "Apply BeliefWrapper last, as in BeliefWrapper(make_sb3_env(model, 8))."
        )


class _Belief(Effect):
    name = "BeliefWrapper"

    def __init__(self, inner: Traits) -> None:
        super().__init__(inner)
        self.need_actions()
        symbols, blueprint = self.need_symbols(), blueprint_of(inner.env)
        self._beliefs = Beliefs(blueprint)
        self.space = self._beliefs.space
        self._known, example = np.unique(symbols.of_states(blueprint), return_index=True)
        self._numbers = blueprint.view.shown[example]

    def _number(self, seen: Any) -> Ints:
        symbols = np.atleast_1d(np.array(seen, dtype=self._known.dtype))
        place = np.searchsorted(self._known, symbols).clip(max=len(self._known) - 1)
        if (self._known[place] != symbols).any():
            raise InputError("The environment gave an observation that its model rules out from its usual start.")
        return self._numbers[place]

    def start(self, seen: Any, rng: np.random.Generator) -> Any:
        beliefs = self._beliefs.pomdp.start_beliefs(self._number(seen))
        return beliefs[0] if type(seen) is int else beliefs

    def advance(self, memory: Any, action: Any, sent: Any, seen: Any, ended: Any, rng: np.random.Generator) -> Any:
        step = np.atleast_2d(memory), np.atleast_1d(action), self._number(seen)
        return self._beliefs.pomdp.updates(*step, np.atleast_1d(ended)).reshape(memory.shape)

    def show(self, memory: Any, observation: Any, clock: Any) -> Any:
        return self._beliefs.show(memory, clock)

    def _describe(self, inner: Blueprint) -> Blueprint:
        return replace(inner, encoding=self._beliefs)


class BeliefWrapper(EffectWrapper):
    """Shows the probability of each state of `model_of(env)`, given all actions and observations so far.

    With a horizon, one more component gives the share of it that has passed. It must be the outermost of the
    wrappers that change anything. A policy on beliefs has no table, so `evaluate` estimates its value.
    """

    effect_type = _Belief
    wrap_blueprint = EffectWrapper.wrap_blueprint

    def __init__(self, env: Any) -> None:
        super().__init__(env)
