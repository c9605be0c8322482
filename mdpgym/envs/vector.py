"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mdpgym.envs.batch import Batch
from mdpgym.envs.blueprint import Blueprint
from mdpgym.errors import InputError
from mdpgym.models.inputs import flags
from solvers import stepping
from solvers.arrays import Bools, Floats

_RESET_MODES = {
    AutoresetMode.NEXT_STEP: stepping.RESET_NEXT_STEP,
    AutoresetMode.SAME_STEP: stepping.RESET_SAME_STEP,
    AutoresetMode.DISABLED: stepping.RESET_BY_CALLER,
}


class ModelVectorEnv(VectorEnv):
    """Copies of one environment, which share one random stream."""

    def __init__(
        self,
        blueprint: Blueprint,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        mode = AutoresetMode(autoreset_mode)
        self.blueprint = blueprint
        self.batch = Batch(blueprint, num_envs, _RESET_MODES[mode])
        self.num_envs = self.batch.size
        self.metadata = {"autoreset_mode": mode}
        self.render_mode = render_mode
        self.single_observation_space = blueprint.encoding.space
        self.single_action_space = gymnasium.spaces.Discrete(blueprint.mdp.n_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._resets_at_once = mode is AutoresetMode.SAME_STEP

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seeds = [one for one in np.ravel(np.array(seed, dtype=object)) if one is not None]
        if seeds:
            self.np_random = np.random.default_rng(seeds)
            self.batch.seed(self.np_random)
        chosen = None
        if options and "reset_mask" in options:
            chosen = flags("reset_mask", options["reset_mask"])
            if chosen.shape != (self.num_envs,):
                raise InputError(f"reset_mask has shape {chosen.shape}. Give {self.num_envs} flags.")
        self.batch.reset(chosen)
        return self.batch.observations(), self._mask_info() if self.blueprint.has_mask else {}

    def step(self, actions: Any) -> tuple[np.ndarray, Floats, Bools, Bools, dict[str, Any]]:
        batch = self.batch
        rewards, terminated, truncated = batch.step(actions)
        info = self._mask_info() if self.blueprint.has_mask else {}
        if self._resets_at_once and (ended := terminated | truncated).any():
            copies = np.flatnonzero(ended)
            final = np.full(self.num_envs, None, dtype=object)
            final[copies] = np.fromiter(batch.final_observations(copies), dtype=object, count=len(copies))
            final_info = self._mask_info(ended) if self.blueprint.has_mask else {}
            info |= {
                "final_obs": final,
                "_final_obs": ended,
                "final_info": final_info,
                "_final_info": ended.copy(),
            }
        return batch.observations(), rewards, terminated, truncated, info

    def action_masks(self) -> Bools:
        """(copies, A): the actions allowed now."""
        return self.batch.masks()

    def _mask_info(self, ended: Bools | None = None) -> dict[str, Any]:
        present = np.ones(self.num_envs, dtype=bool) if ended is None else ended
        return {
            "action_mask": self.batch.masks(final=ended is not None).view(np.int8),
            "_action_mask": present.copy(),
            "forbidden_action": self.batch.forbidden(),
            "_forbidden_action": present.copy(),
        }
