"""Wrappers that disturb the actions or the observations."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from gymnasium import spaces

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.encodings import Index
from mdpgym.errors import InputError
from mdpgym.models.inputs import chance, distribution_rows, floats
from mdpgym.models.labels import Labels
from mdpgym.models.product import check_growth, compose, memory_length
from mdpgym.models.view import View
from mdpgym.wrappers.adapters import EffectWrapper
from mdpgym.wrappers.copies import draw_from
from mdpgym.wrappers.effects import MachineEffect, Traits
from solvers.machines import Delay, Noise, Sticky, Window


class _Sticky(MachineEffect):
    name = "StickyActions"

    def __init__(self, inner: Traits, probability: float = 0.25) -> None:
        super().__init__(inner)
        self.use(Sticky(self.need_actions(), chance("The probability of sticking", probability)))


class StickyActions(EffectWrapper):
    """With `probability`, the previous step's action is played again in place of the agent's.

    An episode's first action never sticks. The agent is not told which action was played.
    """

    effect_type = _Sticky
    wrap_blueprint = EffectWrapper.wrap_blueprint

    def __init__(self, env: Any, probability: float = 0.25) -> None:
        super().__init__(env, probability=probability)


class _Delay(MachineEffect):
    name = "ActionDelay"
    remedy = "Use a shorter delay."

    def __init__(self, inner: Traits, delay: int = 1, waiting: int = 0) -> None:
        super().__init__(inner)
        actions = Labels("action", self.need_actions())
        self.use(Delay(len(actions), memory_length("The delay", delay), actions.number(waiting)))


class ActionDelay(EffectWrapper):
    """Each action takes effect `delay` steps later. Until the first one does, action number `waiting` is played.

    No mask is shown, as today's says nothing of the state in which the action will land.
    """

    effect_type = _Delay
    wrap_blueprint = EffectWrapper.wrap_blueprint

    def __init__(self, env: Any, delay: int = 1, waiting: int = 0) -> None:
        super().__init__(env, delay=delay, waiting=waiting)


class _Noise(MachineEffect):
    name = "ObservationNoise"
    remedy = "Give the noise as a matrix with more zeros."

    def __init__(self, inner: Traits, noise: Any = 0.1) -> None:
        super().__init__(inner)
        self._symbols = symbols = self.need_symbols()
        self._channel, table = None, floats("The noise", noise)
        if not isinstance(inner.observation_space, spaces.Discrete) and not (inner.clocked and len(symbols.sizes) == 1):
            raise InputError(
                f"{self.name} needs each observation to be one number, but the environment shows "
                f"{inner.observation_space}. Apply it first, or after HistoryWrapper(env, order=1)."
            )
        if table.ndim == 0:
            self._chance = chance("The noise", noise)
        elif table.ndim == 2 and len(table) == symbols.count and table.size:
            self._channel = distribution_rows("The noise", table, Labels("observation", symbols.count))
            self._cumulative = np.cumsum(self._channel.toarray(), axis=1)
        else:
            raise InputError(f"The noise has shape {table.shape}. Give a probability or a ({symbols.count}, O) matrix.")
        self.use(Window(symbols.count if self._channel is None else table.shape[1], 1))
        self.space, self.keeps_mask = symbols.index_space(self.machine.n_memories), False

    def _received(self, seen: Any, rng: np.random.Generator) -> Any:
        count = self.machine.n_memories
        if self._channel is not None:
            drawn = draw_from(self._cumulative[seen], rng)
            return drawn if drawn.ndim else int(drawn)
        size = None if type(seen) is int else len(seen)
        other = rng.random(size) * count // 1
        return seen + (rng.random(size) < self._chance) * ((int(other) if size is None else other.astype(int)) - seen)

    def show(self, memory: Any, observation: Any, clock: Any) -> Any:
        return self._symbols.index(memory, clock)

    def _describe(self, inner: Blueprint) -> Blueprint:
        channel, count, what = self._channel, self.machine.n_memories, f"The exact model of this {self.name}"
        if channel is None and not self._chance:
            channel = sp.eye_array(count, format="csr")
        elif channel is None:
            check_growth(what, inner.mdp.n_states * count, len(inner.mdp.rows.target) * count**2, self.remedy)
            channel = sp.csr_array(self._chance / count + (1 - self._chance) * np.eye(count))
        mdp, _, shown = compose(inner.mdp, self._symbols.of_states(inner), Noise(channel), what, self.remedy)
        return Blueprint(View(mdp, shown, count), Index(count, inner.observed_horizon), inner.time_limit)


class ObservationNoise(EffectWrapper):
    """With probability `noise`, shows a uniformly random observation, which may happen to be the true one.

    `noise` may also be an (N, O) matrix whose row n is the distribution of what is shown for observation n.
    No mask is shown, as it could give the truth away. An observed time step stays true.
    """

    effect_type = _Noise
    wrap_blueprint = EffectWrapper.wrap_blueprint

    def __init__(self, env: Any, noise: Any = 0.1) -> None:
        super().__init__(env, noise=noise)
