"""Many copies of one environment, stepped by compiled code. Both kinds of vector environment are built on this."""

from typing import Any

import gymnasium
import numpy as np

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.checks import no_episode
from mdpgym.errors import InputError
from mdpgym.models.inputs import whole_number
from mdpgym.models.mdp import MDP
from solvers import stepping
from solvers.arrays import Bools, Floats, Ints

_BLOCK = 16_384


def checked_tally(tally: Ints | None, mdp: MDP) -> Ints:
    """`tally` as compiled code takes it: with no times if there is none."""
    if tally is None:
        return np.zeros((0, mdp.n_states, mdp.n_actions), dtype=np.int64)
    if tally.shape[1:] != mdp.mask.shape or tally.dtype != np.int64 or not tally.flags.carray:
        raise InputError(f"The tally must be a contiguous int64 array of shape (times, *{mdp.mask.shape}).")
    return tally


class Batch:
    """`tally`, if given, is a (1 or H, S, A) int64 array that counts the actions really played."""

    def __init__(self, blueprint: Blueprint, size: int, reset_mode: int, tally: Ints | None = None) -> None:
        self.blueprint = blueprint
        self.size = whole_number("The number of environments", size)
        self.tally = checked_tally(tally, blueprint.mdp)
        self._reset_mode = reset_mode
        self._bind()
        self._copies = np.zeros((6, self.size), dtype=np.int64)
        self._started = False
        self.seed(np.random.default_rng())

    def _bind(self) -> None:
        blueprint = self.blueprint
        limits = (blueprint.observed_horizon or 0, blueprint.time_limit or 0)
        self._rules = (blueprint.mdp.sampler, *limits, self._reset_mode)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rules"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    def seed(self, generator: np.random.Generator) -> None:
        """All copies draw from this one stream."""
        self._generator = generator
        self._uniforms = np.empty(max(_BLOCK, 4 * stepping.UNIFORMS_PER_COPY * self.size))
        self._used = len(self._uniforms)

    def reset(self, chosen: Bools | None = None, start: int | None = None) -> None:
        """Restart the chosen copies, or all. `start` is a valid state, in place of the model's own start."""
        copies = np.arange(self.size) if chosen is None or not self._started else np.flatnonzero(chosen)
        restarted = np.zeros((6, len(copies)), dtype=np.int64)
        restarted[stepping.ENDED] = 1
        self._advance((*self._rules[:3], stepping.RESET_NEXT_STEP), restarted, np.zeros(len(copies), np.int64))
        if start is not None:
            restarted[stepping.STATE] = start
        self._copies[:, copies] = restarted
        self._started = True

    def step(self, actions: Any) -> tuple[Floats, Bools, Bools]:
        """Rewards, terminated and truncated, in fresh arrays."""
        actions = np.asarray(actions)
        if actions.shape != (self.size,) or actions.dtype.kind not in "iu":
            raise InputError(
                f"The actions have shape {actions.shape} and type {actions.dtype}. Give {self.size} integers."
            )
        if not self._started:
            raise no_episode()
        return self._advance(self._rules, self._copies, actions.astype(np.int64))

    def _advance(self, rules: tuple[Any, int, int, int], copies: Ints, actions: Ints) -> tuple[Floats, Bools, Bools]:
        count = len(actions)
        if self._used + stepping.UNIFORMS_PER_COPY * count > len(self._uniforms):
            self._generator.random(out=self._uniforms[: self._used])
            self._used = 0
        outputs = np.empty(count), np.empty(count, np.bool_), np.empty(count, np.bool_)
        used = stepping.step_copies(*rules, copies, actions, self._uniforms, self._used, self.tally, *outputs)
        if used == stepping.NEEDS_RESET:
            raise gymnasium.error.ResetNeeded('An episode has ended. Call reset(options={"reset_mask": ended}).')
        if used == stepping.BAD_ACTION:
            last = self.blueprint.mdp.n_actions - 1
            wrong = actions[(actions < 0) | (actions > last)][0]
            raise InputError(f"An action is {wrong}. Give integers from 0 to {last}.")
        self._used = used
        return outputs

    @property
    def states(self) -> Ints:
        return self._copies[stepping.STATE].copy()

    @property
    def clocks(self) -> Ints:
        return self._copies[stepping.CLOCK].copy()

    def observations(self) -> np.ndarray:
        return self._encode(self._copies[stepping.STATE], self._copies[stepping.CLOCK])

    def final_observations(self, ended: Ints) -> np.ndarray:
        """Where these copies arrived before they were reset in the same step."""
        return self._encode(self._copies[stepping.ARRIVED_STATE, ended], self._copies[stepping.ARRIVED_CLOCK, ended])

    def _encode(self, states: Ints, clocks: Ints) -> np.ndarray:
        view = self.blueprint.view
        return self.blueprint.encoding(states if view.shows_state else view.shown[states], clocks)

    def masks(self, final: bool = False) -> Bools:
        return self.blueprint.mdp.mask.take(self._copies[stepping.ARRIVED_STATE if final else stepping.STATE], 0)

    def forbidden(self) -> Bools:
        """Which copies were just given a forbidden action."""
        return self._copies[stepping.FORBIDDEN] != 0
