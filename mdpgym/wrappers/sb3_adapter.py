"""An effect, applied to a Stable-Baselines3 vector environment."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from mdpgym.envs.blueprint import Blueprint
from mdpgym.wrappers.adapters import without_mask
from mdpgym.wrappers.copies import Copies
from mdpgym.wrappers.effects import Effect


class VecEffectWrapper(VecEnvWrapper):
    def __init__(self, venv: VecEnv, effect: Effect) -> None:
        super().__init__(venv, observation_space=effect.space)
        self.effect = effect
        self._copies = Copies(effect, venv.num_envs)
        self._replaces = effect.uses_actions and effect.keeps_mask and effect.inner.masked

    def wrap_blueprint(self, inner: Blueprint) -> Blueprint:
        return self.effect.describe(inner)

    def seed(self, seed: int | None = None) -> Any:
        self._copies.seed(seed)
        return self.venv.seed(seed)

    def reset(self) -> Any:
        return self._copies.reset(self.venv.reset(), np.ones(self.num_envs, dtype=bool))

    def step_async(self, actions: np.ndarray) -> None:
        masks = np.array(self.venv.env_method("action_masks")) if self._replaces else None
        sent, self._forbidden = self._copies.send(actions, masks, np.zeros(self.num_envs, dtype=bool))
        self.venv.step_async(sent)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, infos = self.venv.step_wait()
        finals = [info.get("terminal_observation") for info in infos]
        terminated = ended & ~np.array([info.get("TimeLimit.truncated", False) for info in infos])
        observations, shown, terminated = self._copies.arrive_and_restart(observations, finals, terminated, ended)
        infos = [dict(info) if self.effect.keeps_mask else without_mask(info) for info in infos]
        for copy in np.flatnonzero(ended):
            infos[copy] |= {"terminal_observation": shown[copy], "TimeLimit.truncated": not terminated[copy]}
        if self._replaces:
            for info, forbidden in zip(infos, self._forbidden.tolist(), strict=True):
                info["forbidden_action"] = forbidden
        return observations, rewards, ended, infos

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name == "action_masks" and not self.effect.keeps_mask:
            return [np.ones(self.effect.inner.n_actions, dtype=bool) for _ in self._get_indices(indices)]
        return super().env_method(method_name, *args, indices=indices, **kwargs)
