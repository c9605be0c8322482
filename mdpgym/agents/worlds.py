"""Where a tabular learner plays: inside compiled code, or on any Gymnasium environment with discrete observations."""

import math
from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from mdpgym.agents.arguments import Playable
from mdpgym.agents.metering import Meter, environment_seed
from mdpgym.envs.batch import checked_tally
from mdpgym.envs.blueprint import Blueprint
from mdpgym.errors import InputError
from mdpgym.models.inputs import check_size
from solvers.arrays import Bools, Ints
from solvers.learning.loop import BETWEEN_EPISODES, STOPPED, Diary, Stage, note, play
from solvers.learning.rules import UNCHOSEN, Learner, choose, update


class World(ABC):
    """Numbers each possible observation as a cell. A clock, if there is one, is the most significant digit."""

    times = 1  # how many values the clock takes

    def __init__(self, observations: spaces.Space, actions: spaces.Space, seed: int) -> None:
        if not isinstance(observations, spaces.Discrete | spaces.MultiDiscrete):
            raise InputError(
                f"A tabular agent needs Discrete or MultiDiscrete observations, not {type(observations).__name__}. "
                'Use encoding "index", or an agent such as ppo.'
            )
        if not isinstance(actions, spaces.Discrete) or actions.start:
            raise InputError(f"A tabular agent needs Discrete actions from 0, not {actions}.")
        sizes = observations.n if isinstance(observations, spaces.Discrete) else observations.nvec
        self._space, self._sizes = observations, np.ravel(sizes).tolist()
        check_size(math.prod(self._sizes), int(actions.n), what="The agent's table")
        self.mask: Bools = np.ones((math.prod(self._sizes), actions.n), dtype=bool)  # as last seen in each cell
        self.ever_allowed = self.mask
        self.generator = np.random.default_rng(seed)

    def cells(self, observations: Any) -> Ints:
        try:
            digits = (np.asarray(observations) - self._space.start).reshape(len(observations), len(self._sizes))
            return np.ravel_multi_index(tuple(digits.T), self._sizes, order="F")
        except (ValueError, TypeError):
            raise InputError(f"The observations must be a batch from {self._space}.") from None

    @abstractmethod
    def play(self, learner: Learner, diary: Diary, taken: int, steps: int) -> tuple[int, bool]:
        """Up to `steps` more steps. Returns how many were taken, and whether the diary's stretch ended."""


def world_of(playable: Playable, seed: int) -> World:
    env, blueprint, meter = playable
    if blueprint is not None and blueprint.encoding.tabulable:
        return NativeWorld(blueprint, meter, seed)
    return GymnasiumWorld(env, seed)


class NativeWorld(World):
    def __init__(self, blueprint: Blueprint, meter: Meter, seed: int) -> None:
        mdp, shown, horizon = blueprint.mdp, blueprint.view.shown, blueprint.observed_horizon or 0
        super().__init__(blueprint.encoding.space, spaces.Discrete(mdp.n_actions), seed)
        self.times, self._meter = horizon + 1, meter
        stride = len(self.mask) // self.times
        cells, last = (self.cells(blueprint.encoding(shown, np.full_like(shown, time))) for time in (0, horizon))
        if not np.array_equal(last, cells + horizon * stride):
            raise InputError("A tabular agent needs the time step to be the last component of each observation.")
        self.mask.reshape(self.times, stride, -1)[:, cells] = blueprint.observation_mask[shown]
        limits = stride if horizon else 0, horizon, blueprint.time_limit or 0
        position = np.array([BETWEEN_EPISODES, 0, UNCHOSEN])
        self._stage = Stage(mdp.sampler, cells, *limits, checked_tally(meter.tally, mdp), position)

    def play(self, learner: Learner, diary: Diary, taken: int, steps: int) -> tuple[int, bool]:
        steps, over = play(self._stage, learner, diary, taken, steps, self.generator)
        self._meter.steps += steps
        return steps, over


class GymnasiumWorld(World):
    """The compiled loop's twin, with the same rules. Masks are learnt from `info["action_mask"]`."""

    def __init__(self, env: gymnasium.Env, seed: int) -> None:
        super().__init__(env.observation_space, env.action_space, seed)
        self._env = env
        self.ever_allowed, self._seen = self.mask.copy(), np.zeros(len(self.mask), dtype=bool)
        self._cell = self._look(*env.reset(seed=environment_seed(seed)))
        self._action = UNCHOSEN

    def play(self, learner: Learner, diary: Diary, taken: int, steps: int) -> tuple[int, bool]:
        env, uniform, n_actions = self._env, self.generator.random, self.mask.shape[1]
        step, over = 0, False
        while step < steps and not over:
            cell, action = self._cell, self._action
            if action == UNCHOSEN:
                action = choose(learner, cell, taken + step, uniform())
            observation, earned, terminated, truncated, info = env.step(action)
            reward, terminated, ended = float(earned), bool(terminated), bool(terminated or truncated)
            if not math.isfinite(reward):
                raise InputError(f"The environment paid a reward of {reward}. Rewards must be finite.")
            arrived = self._look(observation, info)
            if len(diary.row):
                over = note(diary, step, cell * n_actions + action, reward, STOPPED if terminated else arrived, ended)
            step += 1
            following = update(learner, cell, action, reward, arrived, terminated, taken + step, uniform())
            self._cell, self._action = (self._look(*env.reset()), UNCHOSEN) if ended else (arrived, following)
        return step, over

    def _look(self, observation: Any, info: dict[str, Any]) -> int:
        cell = int(self.cells([observation])[0])
        if (mask := np.asarray(info.get("action_mask", False), dtype=bool)).any():
            self.mask[cell] = mask
            self.ever_allowed[cell] = mask | self.ever_allowed[cell] if self._seen[cell] else mask
            self._seen[cell] = True
        return cell
