"""An effect's memories for the copies of a vector environment, whichever library's it is."""

from typing import Any

import numpy as np

from mdpgym.envs.checks import no_episode
from mdpgym.errors import InputError
from mdpgym.wrappers.effects import Effect
from solvers.arrays import Bools, Ints


def own_generator(effect: Effect, *seeds: int) -> np.random.Generator:
    """A stream that the environment and the other wrappers of the stack do not share."""
    return np.random.default_rng(np.random.SeedSequence(seeds, spawn_key=(effect.inner.depth,)))


def draw_from(cumulative: np.ndarray, rng: np.random.Generator) -> Ints:
    """One position for each row of running sums of weights."""
    return (cumulative <= rng.random((*cumulative.shape[:-1], 1)) * cumulative[..., -1:]).sum(axis=-1)


def replace_forbidden(actions: Ints, masks: Bools, rng: np.random.Generator) -> tuple[Ints, Bools]:
    """The actions with each forbidden one replaced by a uniformly random allowed one, and which those were."""
    forbidden, played = ~masks[np.arange(len(actions)), actions], actions.copy()
    played[forbidden] = draw_from(masks[forbidden].cumsum(axis=1), rng)
    return played, forbidden


class Copies:
    def __init__(self, effect: Effect, size: int) -> None:
        self._effect, self._size = effect, size
        self._generator = np.random.default_rng()
        self._memory: Any = None

    def seed(self, seed: Any) -> None:
        if seeds := [one for one in np.ravel(np.array(seed, dtype=object)) if one is not None]:
            self._generator = own_generator(self._effect, *seeds)

    def reset(self, observations: Any, chosen: Bools) -> Any:
        seen, clock = self._effect.read(observations, self._size)
        if self._memory is None:
            self._memory = self._effect.start(seen, self._generator).copy()
        else:
            self._restart(seen, chosen)
        return self._effect.show(self._memory, observations, clock)

    def send(self, actions: Any, masks: Bools | None, idle: Bools) -> tuple[Any, Bools]:
        """The actions for the inner environment, and which were forbidden. Those of `idle` copies are ignored."""
        if self._memory is None:
            raise no_episode()
        forbidden = np.zeros(self._size, dtype=bool)
        self._actions = self._sent = np.zeros(self._size, dtype=np.int64)
        if not self._effect.uses_actions:
            return actions, forbidden
        given, count = np.asarray(actions), self._effect.inner.n_actions
        if given.shape != idle.shape or given.dtype.kind not in "iu" or ((given < 0) | (given >= count))[~idle].any():
            raise InputError(f"The actions are {given}. Give {self._size} integers from 0 to {count - 1}.")
        self._actions = np.where(idle, 0, given).astype(np.int64)
        if masks is not None:
            self._actions, forbidden = replace_forbidden(self._actions, masks, self._generator)
        self._sent = self._effect.send(self._memory, self._actions, self._generator)
        return self._sent.copy(), forbidden & ~idle

    def arrive(self, observations: Any, terminated: Bools, restarted: Bools) -> tuple[Any, Bools]:
        """The observations and terminations of a step in which the `restarted` copies were only reset."""
        seen, clock = self._effect.read(observations, self._size)
        self._advance(~restarted, seen, terminated)
        self._restart(seen, restarted)
        return self._effect.show(self._memory, observations, clock), terminated | self._effect.ends(self._memory)

    def arrive_and_restart(
        self, observations: Any, finals: Any, terminated: Bools, ended: Bools
    ) -> tuple[Any, np.ndarray, Bools]:
        """The observations, final observations and terminations of a step that also reset the `ended` copies."""
        effect, copies = self._effect, np.flatnonzero(ended)
        seen, clock = effect.read(observations, self._size)
        arrived, clocks = seen.copy(), {}
        for copy in copies:
            arrived[copy], clocks[copy] = effect.read(finals[copy])
        self._advance(slice(None), arrived, terminated)
        terminated = terminated | effect.ends(self._memory)
        shown = np.full(self._size, None, dtype=object)
        for copy in copies:
            shown[copy] = effect.show(self._memory[copy : copy + 1].tolist()[0], finals[copy], clocks[copy])
        self._restart(seen, ended)
        return effect.show(self._memory, observations, clock), shown, terminated

    def _advance(self, which: Bools | slice, seen: Any, terminated: Bools) -> None:
        step = (self._memory[which], self._actions[which], self._sent[which], seen[which], terminated[which])
        self._memory[which] = self._effect.advance(*step, self._generator)

    def _restart(self, seen: Any, which: Bools) -> None:
        if which.any():
            self._memory[which] = self._effect.start(seen[which], self._generator)
