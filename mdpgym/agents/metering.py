"""The environment that an experiment hands to an agent: it counts what is really played."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.env import ModelEnv
from solvers.arrays import Ints
from solvers.sampling import allowed_row


def environment_seed(seed: int, copy: int = 0) -> int:
    """A seed whose stream is unrelated to that of `seed` itself, and to those of other seeds and copies."""
    return int(np.random.SeedSequence(seed, spawn_key=(copy,)).generate_state(1, np.uint64)[0])


@dataclass
class Meter:
    """Shared by an environment and any deep copies of it. `tally` is as in `Batch`."""

    tally: Ints | None = None
    steps: int = 0

    def __deepcopy__(self, memo: object) -> "Meter":
        return self


class OwnStream(gymnasium.Wrapper):
    """Scrambles seeds. Otherwise an agent and its environment, or copies with nearby seeds, would share numbers."""

    def __init__(self, env: gymnasium.Env, copy: int = 0) -> None:
        super().__init__(env)
        self._copy = copy
        if env.has_wrapper_attr("action_masks"):
            self.action_masks = env.get_wrapper_attr("action_masks")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        return self.env.reset(seed=None if seed is None else environment_seed(seed, self._copy), options=options)


class Metered(gymnasium.Wrapper):
    def __init__(self, env: gymnasium.Env, meter: Meter) -> None:
        super().__init__(env)
        self.meter, self._core = meter, env.unwrapped

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        meter, core = self.meter, self._core
        if meter.tally is None or not isinstance(core, ModelEnv):
            outcome = self.env.step(action)
        else:
            outcome = self._tallied_step(core, meter.tally, action)
        meter.steps += 1
        return outcome

    def _tallied_step(self, core: ModelEnv, tally: Ints, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        mdp, state, time = core.blueprint.mdp, core.state, min(core.clock, len(tally) - 1)
        # A forbidden action is replaced here, and not by the environment, so as to know what was played.
        forbidden = core.blueprint.has_mask and action in self.action_space and not mdp.mask[state, int(action)]
        if forbidden:
            action = allowed_row(mdp.rows.indptr, state, mdp.n_actions, core.np_random.random()) % mdp.n_actions
        outcome = self.env.step(action)
        tally[time, state, int(action)] += 1
        if forbidden:
            outcome[4]["forbidden_action"] = True
        return outcome


def metered_env(source: Blueprint | gymnasium.Env, meter: Meter, seed: int) -> gymnasium.Env:
    """A fresh environment, already seeded, so that an agent which never seeds it still repeats."""
    env: gymnasium.Env = ModelEnv(source) if isinstance(source, Blueprint) else deepcopy(source)
    if isinstance(source, Blueprint) and source.time_limit:
        env = gymnasium.wrappers.TimeLimit(env, source.time_limit)
    env = OwnStream(Metered(env, meter))
    env.reset(seed=seed)
    env.action_space.seed(environment_seed(seed, copy=1))
    return env
