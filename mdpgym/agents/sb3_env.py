"""The native Stable-Baselines3 vector environment."""

from copy import deepcopy
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformReward

from mdpgym.agents.arguments import Playable, playable
from mdpgym.agents.metering import Meter, OwnStream, environment_seed
from mdpgym.agents.sb3_import import require_sb3
from mdpgym.envs.batch import Batch
from mdpgym.envs.blueprint import Blueprint
from mdpgym.models.inputs import whole_number
from solvers.arrays import Bools
from solvers.stepping import RESET_SAME_STEP

require_sb3()
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor  # noqa: E402
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn  # noqa: E402


def make_sb3_env(model: Any, n_envs: int = 1, *, seed: int | None = None) -> VecEnv:
    """A monitored VecEnv of `n_envs` copies of a model, an id, a file or an environment.

    It is native wherever there is an exact model. An algorithm's own `seed` replaces the one given here.
    Different seeds share no random stream.
    """
    env = copies_of(playable(model), n_envs)
    if seed is not None:
        env.seed(seed)
    return VecMonitor(env)


def copies_of(played: Playable, n_envs: int, reward_scale: float = 1.0) -> VecEnv:
    """Their rewards are divided by `reward_scale`."""
    if played.blueprint is not None:
        return ModelVecEnv(played.blueprint, n_envs, played.meter, reward_scale)
    env = played.env if reward_scale == 1 else TransformReward(played.env, lambda paid: float(paid) / reward_scale)
    copies = range(whole_number("n_envs", n_envs))
    return DummyVecEnv([partial(OwnStream, deepcopy(env), copy) for copy in copies])


class ModelVecEnv(VecEnv):
    def __init__(
        self, blueprint: Blueprint, n_envs: int, meter: Meter | None = None, reward_scale: float = 1.0
    ) -> None:
        self.blueprint, self._meter, self._reward_scale = blueprint, meter or Meter(), reward_scale
        self.batch = Batch(blueprint, n_envs, RESET_SAME_STEP, self._meter.tally)
        self.render_mode = None
        actions = gymnasium.spaces.Discrete(blueprint.mdp.n_actions)
        super().__init__(self.batch.size, blueprint.encoding.space, actions)

    def reset(self) -> np.ndarray:
        if self._seeds[0] is not None:
            self.batch.seed(np.random.default_rng(environment_seed(self._seeds[0])))
        self._reset_seeds()
        self.batch.reset()
        return self.batch.observations()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        batch = self.batch
        rewards, terminated, truncated = batch.step(self._actions)
        self._meter.steps += batch.size
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in (truncated & ~terminated).tolist()]
        if len(copies := np.flatnonzero(ended)):
            for copy, observation in zip(copies, batch.final_observations(copies), strict=True):
                infos[copy]["terminal_observation"] = observation
        if self.blueprint.has_mask:
            for info, mask, forbidden in zip(infos, batch.masks().view(np.int8), batch.forbidden(), strict=True):
                info.update(action_mask=mask, forbidden_action=bool(forbidden))
        return batch.observations(), (rewards / self._reward_scale).astype(np.float32), ended, infos

    def action_masks(self) -> Bools:
        return self.batch.masks()

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(f"The copies share one immutable model, so {attr_name!r} cannot be set.")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"The copies have no method {method_name!r}.")
        masks = self.action_masks()
        return [masks[copy] for copy in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
