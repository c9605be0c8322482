"""The one Gymnasium environment class."""

import operator
from typing import Any

import gymnasium
import numpy as np

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.checks import bad_action, no_episode
from mdpgym.envs.rendering import RENDER_FPS, RENDER_MODES, Viewer
from mdpgym.models.view import Model
from solvers.arrays import Bools
from solvers.sampling import allowed_row, draw

_FIRST_BLOCK, _LARGEST_BLOCK = 8, 4096


class ModelEnv(gymnasium.Env):
    """Plays any model.

    `terminated` means that the process has stopped or reached its horizon. Time limits are left to
    Gymnasium's `TimeLimit`. If some action is forbidden somewhere, `info` has `action_mask`, and
    `forbidden_action` says whether the last action was replaced by a uniformly random allowed one.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, model: Model | Blueprint, encoding: str = "index", render_mode: str | None = None) -> None:
        self.blueprint = model if isinstance(model, Blueprint) else Blueprint.of(model, encoding)
        self.observation_space = self.blueprint.encoding.space
        self.action_space = gymnasium.spaces.Discrete(self.blueprint.mdp.n_actions)
        self.render_mode = render_mode
        self._viewer = None if render_mode is None else Viewer(self.blueprint.mdp, render_mode)
        self._last_step: tuple[Any, ...] = ()
        self.state = 0
        self.clock = 0
        self._running = False
        self._uniforms: list[float] = []
        self._block = _FIRST_BLOCK
        self._bind()

    def _bind(self) -> None:
        # Memory views yield Python numbers, several times faster than NumPy yields its scalars.
        blueprint = self.blueprint
        self._tables: tuple[Any, ...] = tuple(
            part.data if isinstance(part, np.ndarray) else part for part in blueprint.mdp.sampler
        )
        self._shown = blueprint.view.shown.data
        self._horizon = blueprint.observed_horizon
        self._shows_number = isinstance(self.observation_space, gymnasium.spaces.Discrete)
        self._masks = blueprint.mdp.mask.view(np.int8) if blueprint.has_mask else None
        self._is_plain = self._shows_number and self._masks is None and self._viewer is None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_tables", "_shown", "_masks")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        """`options={"state": name}` starts from that state."""
        if seed is not None:
            super().reset(seed=seed)
            self._uniforms, self._block = [], _FIRST_BLOCK
        if options and "state" in options:
            self.state = self.blueprint.mdp.state_labels.number(options["state"])
        else:
            starts, cumulative = self._tables[-2:]
            self.state = starts[draw(cumulative, 0, len(starts), self._uniform())]
        self.clock, self._running = 0, True
        if self._viewer is not None:
            self._record()
        return self._observe(), {} if self._masks is None else self._mask_info(False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        n_actions, indptr, cumulative, target, reward, stops, _, _ = self._tables
        try:  # `checked_action`, without the cost of a call
            number = operator.index(action)
        except TypeError:
            number = -1
        if not 0 <= number < n_actions:
            raise bad_action(action, n_actions)
        if not self._running:
            raise no_episode()
        row = self.state * n_actions + number
        entry, end = indptr[row], indptr[row + 1]
        forbidden = entry == end
        if forbidden:
            row = allowed_row(indptr, self.state, n_actions, self._uniform())
            entry, end = indptr[row], indptr[row + 1]
        if end - entry > 1:
            entry = draw(cumulative, entry, end, self._uniforms.pop() if self._uniforms else self._uniform())
        self.state = state = target[entry]
        self.clock += 1
        terminated = stops[entry] or self.clock == self._horizon
        self._running = not terminated
        if self._is_plain:
            return self._shown[state], reward[entry], terminated, False, {}
        if self._viewer is not None:
            self._record(row % n_actions, reward[entry])
        observation = self._shown[state] if self._shows_number else self._observe()
        info = {} if self._masks is None else self._mask_info(forbidden)
        return observation, reward[entry], terminated, False, info

    def action_masks(self) -> Bools:
        """(A,): the actions allowed now."""
        return self.blueprint.mdp.mask[self.state].copy()

    def render(self) -> Any:
        return None if self._viewer is None else self._viewer.render(self.state, self.clock, *self._last_step)

    def close(self) -> None:
        if self._viewer is not None:
            self._viewer.close()

    def _record(self, *action_and_reward: Any) -> None:
        self._last_step = action_and_reward
        if self.render_mode == "human":
            self.render()

    def _uniform(self) -> float:
        if not self._uniforms:
            # Blocks grow, so that reseeding for each short episode stays cheap.
            self._uniforms = self.np_random.random(self._block).tolist()
            self._block = min(4 * self._block, _LARGEST_BLOCK)
        return self._uniforms.pop()

    def _observe(self) -> Any:
        number = self._shown[self.state]
        return number if self._shows_number else self.blueprint.encoding.one(number, self.clock)

    def _mask_info(self, forbidden: bool) -> dict[str, Any]:
        assert self._masks is not None
        return {"action_mask": self._masks[self.state].copy(), "forbidden_action": forbidden}
