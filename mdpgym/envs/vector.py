"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mdpgym.envs.batch import Batch
from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.env import ModelEnv
from mdpgym.envs.rendering import Viewer
from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import flags, whole_number
from solvers import stepping
from solvers.arrays import Bools, Floats

_RESET_MODES = {
    AutoresetMode.NEXT_STEP: stepping.RESET_NEXT_STEP,
    AutoresetMode.SAME_STEP: stepping.RESET_SAME_STEP,
    AutoresetMode.DISABLED: stepping.RESET_BY_CALLER,
}


class ModelVectorEnv(VectorEnv):
    """Copies of one environment, which share one random stream. They answer as `SyncVectorEnv`'s would."""

    def __init__(
        self,
        blueprint: Blueprint,
        num_envs: int,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        try:
            mode = AutoresetMode(autoreset_mode)
        except ValueError:
            hint = suggestion(autoreset_mode, [mode.value for mode in AutoresetMode])
            raise InputError(f"There is no autoreset mode {autoreset_mode!r}. {hint}") from None
        self.blueprint = blueprint
        self.batch = Batch(blueprint, num_envs, _RESET_MODES[mode])
        self.num_envs = self.batch.size
        self.metadata = ModelEnv.metadata | {"autoreset_mode": mode}
        self.render_mode = render_mode
        self.single_observation_space = blueprint.encoding.space
        self.single_action_space = gymnasium.spaces.Discrete(blueprint.mdp.n_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._resets_at_once = mode is AutoresetMode.SAME_STEP
        self._viewer = None if render_mode is None else Viewer(blueprint.mdp, render_mode)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """A list of seeds, one for each copy, seeds the shared stream together."""
        if seed is not None:
            self._seed(seed)
        chosen = None
        if options and "reset_mask" in options:
            chosen = flags("reset_mask", options["reset_mask"])
            if chosen.shape != (self.num_envs,):
                raise InputError(f"reset_mask has shape {chosen.shape}. Give {self.num_envs} flags.")
        start = self.blueprint.mdp.state_labels.number(options["state"]) if options and "state" in options else None
        self.batch.reset(chosen, start)
        if self.render_mode == "human":
            self.render()
        return self.batch.observations(), self._mask_info(chosen) if self.blueprint.has_mask else {}

    def _seed(self, seed: Any) -> None:
        if not isinstance(seed, Sequence | np.ndarray):
            super().reset(seed=whole_number("The seed", seed, least=0))
        elif len(seed) != self.num_envs:
            raise InputError(f"There are {len(seed)} seeds for {self.num_envs} copies. Give one, or one for each.")
        elif seeds := [whole_number("A seed", one, least=0) for one in seed if one is not None]:
            self.np_random = np.random.default_rng(seeds)
        else:
            return
        self.batch.seed(self.np_random)

    def step(self, actions: Any) -> tuple[np.ndarray, Floats, Bools, Bools, dict[str, Any]]:
        batch = self.batch
        rewards, terminated, truncated = batch.step(actions)
        info = self._mask_info() if self.blueprint.has_mask else {}
        if self._resets_at_once and (ended := terminated | truncated).any():
            copies = np.flatnonzero(ended)
            final = np.full(self.num_envs, None, dtype=object)
            final[copies] = np.fromiter(batch.final_observations(copies), dtype=object, count=len(copies))
            final_info = {}
            if info:
                final_info = self._mask_info(ended, final=True)
                info["forbidden_action"] &= ~ended
            info |= {"final_obs": final, "_final_obs": ended, "final_info": final_info, "_final_info": ended.copy()}
        if self.render_mode == "human":
            self.render()
        return batch.observations(), rewards, terminated, truncated, info

    def action_masks(self) -> Bools:
        """(copies, A): the actions allowed now."""
        return self.batch.masks()

    def render(self) -> Any:
        """A frame for each copy. `human` shows the first copy."""
        if self._viewer is None:
            return None
        moments = list(zip(self.batch.states.tolist(), self.batch.clocks.tolist(), strict=True))
        if self.render_mode == "human":
            return self._viewer.render(*moments[0])
        return tuple(self._viewer.render(*moment) for moment in moments)

    def close_extras(self, **kwargs: Any) -> None:
        if self._viewer is not None:
            self._viewer.close()

    def _mask_info(self, present: Bools | None = None, final: bool = False) -> dict[str, Any]:
        masks, forbidden = self.batch.masks(final), self.batch.forbidden()
        if present is None:
            present = np.ones(self.num_envs, dtype=bool)
        else:
            masks, forbidden = masks & present[:, None], forbidden & present
        return {
            "action_mask": masks.view(np.int8),
            "_action_mask": present.copy(),
            "forbidden_action": forbidden,
            "_forbidden_action": present.copy(),
        }
