"""What a wrapper does, apart from the kind of environment that it wraps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from mdpgym.envs.blueprint import Blueprint
from mdpgym.errors import InputError
from mdpgym.models.product import compose
from mdpgym.models.view import View
from mdpgym.wrappers.layers import copies_in, layers_of
from mdpgym.wrappers.symbols import Symbols
from solvers.machines import Machine, integer_type


@dataclass(frozen=True)
class Traits:
    """What a wrapper must know of the environment inside it, which need not have a model."""

    observation_space: spaces.Space
    n_actions: int
    clocked: bool  # the last component of an observation is the time step
    masked: bool  # a forbidden action is played as a random allowed one
    time_limit: int | None
    depth: int
    env: Any


def traits_of(env: Any, wrapper: str) -> Traits:
    if not hasattr(env, "action_space"):
        raise InputError(f"{wrapper} needs an environment, not a {type(env).__name__}. See mdpgym.make_env.")
    batched = isinstance(env, gymnasium.vector.VectorEnv)
    actions = env.single_action_space if batched else env.action_space
    observations = env.single_observation_space if batched else env.observation_space
    layers = layers_of(env)
    while copies := copies_in(layers[-1]):
        layers += layers_of(copies[0])
    core = vars(layers[-1]).get("blueprint")
    core = core if isinstance(core, Blueprint) else None
    effects = [vars(layer)["effect"] for layer in layers if isinstance(vars(layer).get("effect"), Effect)]
    limits = [layer._max_episode_steps for layer in layers if isinstance(layer, gymnasium.wrappers.TimeLimit)]
    timed = any(effect.adds_clock for effect in effects) or bool(core and core.encoding.clocked)
    return Traits(
        observations,
        int(actions.n) if isinstance(actions, spaces.Discrete) and actions.start == 0 else 0,
        timed and isinstance(observations, spaces.MultiDiscrete) and len(observations) > 1,
        all(effect.keeps_mask for effect in effects) and bool(core and core.has_mask),
        min(filter(None, [*limits, core.time_limit if core else None]), default=None),
        len(layers),
        env,
    )


class Effect(ABC):
    """Its methods are functions of a memory, and take either one environment's values or a batch of them.

    `seen` is what `read` made of the inner observation. `name` is that of the wrapper, for messages.
    """

    name: str
    space: spaces.Space
    symbols: Symbols | None = None  # None if observations pass through unread
    keeps_mask: bool = True
    adds_clock: bool = False
    uses_actions: bool = False

    def __init__(self, inner: Traits) -> None:
        # Blueprints keep their effect and travel to workers, so it must not hold the environment.
        self.inner, self.space = replace(inner, env=None), inner.observation_space

    def need_actions(self) -> int:
        if not self.inner.n_actions:
            raise InputError(f"{self.name} needs a Discrete action space that starts at 0.")
        self.uses_actions = True
        return self.inner.n_actions

    def need_symbols(self) -> Symbols:
        self.symbols = Symbols(self.inner.observation_space, self.inner.clocked, self.name)
        return self.symbols

    def read(self, observation: Any, size: int | None = None) -> tuple[Any, Any]:
        """The symbol and the time step, of one observation or of a batch of `size`."""
        if self.symbols is None:
            return 0 if size is None else np.zeros(size, dtype=np.int64), 0
        return self.symbols.read(observation)

    @abstractmethod
    def start(self, seen: Any, rng: np.random.Generator) -> Any: ...

    def send(self, memory: Any, action: Any, rng: np.random.Generator) -> Any:
        return action

    @abstractmethod
    def advance(self, memory: Any, action: Any, sent: Any, seen: Any, ended: Any, rng: np.random.Generator) -> Any:
        """`ended` says whether the inner environment terminated."""

    def ends(self, memory: Any) -> Any:
        return False

    def show(self, memory: Any, observation: Any, clock: Any) -> Any:
        return observation

    def describe(self, inner: Blueprint) -> Blueprint:
        """The exact description of `inner` under this effect."""
        if not inner.encoding.tabulable:
            raise InputError(f"{self.name} is outside a BeliefWrapper, which has no exact model. Put it inside.")
        return self._describe(inner)

    @abstractmethod
    def _describe(self, inner: Blueprint) -> Blueprint: ...


class MachineEffect(Effect):
    """Plays a machine, whose product with the inner model is the exact description."""

    machine: Machine
    remedy: str = "Use a smaller model."

    def use(self, machine: Machine) -> None:
        self.machine, self.keeps_mask = machine, machine.keeps_mask
        self._is_wide = integer_type(machine.n_memories) is object

    def start(self, seen: Any, rng: np.random.Generator) -> Any:
        return self.machine.start(self._received(seen, rng))

    def send(self, memory: Any, action: Any, rng: np.random.Generator) -> Any:
        if not self.uses_actions:
            return action
        branches, single = self.machine.branches, type(action) is int
        branch = 0 if len(branches) == 1 else rng.random(None if single else len(action)) < branches[1]
        sent = self.machine.send(memory, action, branch)
        return sent if single else sent.astype(np.int64)

    def advance(self, memory: Any, action: Any, sent: Any, seen: Any, ended: Any, rng: np.random.Generator) -> Any:
        return self.machine.advance(memory, self._widened(action), sent, self._received(seen, rng))

    def _received(self, seen: Any, rng: np.random.Generator) -> Any:
        return self._widened(seen)

    def _widened(self, numbers: Any) -> Any:
        return numbers.astype(object) if self._is_wide and isinstance(numbers, np.ndarray) else numbers

    def product(self, inner: Blueprint) -> tuple[Any, np.ndarray, np.ndarray]:
        symbol = np.zeros_like(inner.view.shown) if self.symbols is None else self.symbols.of_states(inner)
        return compose(inner.mdp, symbol, self.machine, f"The exact model of this {self.name}", self.remedy)

    def _describe(self, inner: Blueprint) -> Blueprint:
        mdp, state, _ = self.product(inner)
        view = View(mdp, inner.view.shown[state], inner.view.n_observations)
        return Blueprint(view, inner.encoding, inner.time_limit)
