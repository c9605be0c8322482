"""An effect, applied to a single environment or to a Gymnasium vector environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.checks import checked_action, no_episode
from mdpgym.wrappers.copies import Copies, own_generator, replace_forbidden
from mdpgym.wrappers.effects import Effect, traits_of
from mdpgym.wrappers.layers import layers_of
from solvers.arrays import Bools

_MASK_KEYS = ("action_mask", "_action_mask", "forbidden_action", "_forbidden_action")


class EffectWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Given a vector environment, the constructor returns a vector wrapper with the same effect.

    An effect that uses actions replaces a forbidden one itself, by the inner environment's rule, so that it
    knows which action was played. Each wrapper names `wrap_blueprint` again, because an inherited one is not
    trusted: a user's subclass may step in any way.
    """

    effect_type: Any

    def __new__(cls, env: Any = None, *arguments: Any, **options: Any) -> Any:
        if env is None or isinstance(env, gymnasium.Env):
            return super().__new__(cls)
        effect = cls.effect_type(traits_of(env, cls.__name__), *arguments, **options)
        if isinstance(env, gymnasium.vector.VectorEnv):
            return VectorEffectWrapper(env, effect)
        from mdpgym.wrappers.sb3_adapter import VecEffectWrapper

        return VecEffectWrapper(env, effect)

    def __init__(self, env: Any, **options: Any) -> None:
        self.effect: Effect = self.effect_type(traits_of(env, type(self).__name__), **options)
        gymnasium.utils.RecordConstructorArgs.__init__(self, **options)
        gymnasium.Wrapper.__init__(self, env)
        self.observation_space = self.effect.space
        self._generator = np.random.default_rng()
        self._memory: Any = None
        self._mask: Any = None
        self._restarter = next((one for one in layers_of(env) if isinstance(one, gymnasium.wrappers.Autoreset)), None)

    def wrap_blueprint(self, inner: Blueprint) -> Blueprint:
        return self.effect.describe(inner)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._generator = own_generator(self.effect, seed)
        return self._started(observation, info)

    def _started(self, observation: Any, info: dict) -> tuple[Any, dict]:
        seen, clock = self.effect.read(observation)
        self._memory = self.effect.start(seen, self._generator)
        return self.effect.show(self._memory, observation, clock), self._passed_on(info, False)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        effect, memory, forbidden = self.effect, self._memory, False
        if memory is None:
            raise no_episode()
        if self._restarter is not None and self._restarter.autoreset:
            observation, *outcome, info = self.env.step(action)
            observation, info = self._started(observation, info)
            return observation, *outcome, info  # type: ignore[return-value]
        if effect.uses_actions:
            action = checked_action(action, effect.inner.n_actions)
            if forbidden := self._mask is not None and not self._mask[action]:
                action = int(replace_forbidden(np.array([action]), self._mask[None], self._generator)[0][0])
        sent = effect.send(memory, action, self._generator)
        observation, reward, terminated, truncated, info = self.env.step(sent)
        seen, clock = effect.read(observation)
        self._memory = memory = effect.advance(memory, action, sent, seen, terminated, self._generator)
        terminated = terminated or effect.ends(memory)
        info = self._passed_on(info, forbidden) if info else info
        return effect.show(memory, observation, clock), reward, terminated, truncated, info

    def action_masks(self) -> Bools:
        """(A,): the actions allowed now."""
        if self.effect.keeps_mask:
            return self.env.get_wrapper_attr("action_masks")()
        return np.ones(self.effect.inner.n_actions, dtype=bool)

    def _passed_on(self, info: dict, forbidden: bool) -> dict:
        if not self.effect.keeps_mask:
            return without_mask(info)
        if self.effect.uses_actions and self.effect.inner.masked:
            self._mask = info["action_mask"].astype(bool)
            return info | {"forbidden_action": forbidden}
        return info


class VectorEffectWrapper(gymnasium.vector.VectorWrapper):
    """Follows any of the three autoreset modes."""

    def __init__(self, env: gymnasium.vector.VectorEnv, effect: Effect) -> None:
        super().__init__(env)
        self.effect = effect
        self.single_observation_space = effect.space
        self.observation_space = batch_space(effect.space, env.num_envs)
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._copies = Copies(effect, env.num_envs)
        self._restarting = np.zeros(env.num_envs, dtype=bool)
        self._masks: Any = None

    def wrap_blueprint(self, inner: Blueprint) -> Blueprint:
        return self.effect.describe(inner)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        chosen = (options or {}).get("reset_mask")  # read first, as Gymnasium's own containers remove it
        observations, info = self.env.reset(seed=seed, options=options)
        chosen = np.ones(self.num_envs, dtype=bool) if chosen is None else np.array(chosen, dtype=bool)
        self._copies.seed(seed)
        self._restarting &= ~chosen
        return self._copies.reset(observations, chosen), self._passed_on(info, np.zeros(self.num_envs, dtype=bool))

    def step(self, actions: Any) -> tuple[Any, Any, Bools, Bools, dict]:
        copies = self._copies
        sent, forbidden = copies.send(actions, self._masks, self._restarting)
        observations, rewards, terminated, truncated, info = self.env.step(sent)
        ended = terminated | truncated
        if self._mode is AutoresetMode.SAME_STEP:
            finals = info.get("final_obs", [None] * self.num_envs)
            observations, finals, terminated = copies.arrive_and_restart(observations, finals, terminated, ended)
            info = info | {"final_obs": finals} if ended.any() else info
        else:
            observations, terminated = copies.arrive(observations, terminated, self._restarting)
            self._restarting = ended & (self._mode is AutoresetMode.NEXT_STEP)
        return observations, rewards, terminated, truncated, self._passed_on(info, forbidden)

    def action_masks(self) -> Bools:
        """(copies, A): the actions allowed now."""
        if self._masks is None:
            return np.ones((self.num_envs, self.effect.inner.n_actions), dtype=bool)
        return self._masks.copy()

    def _passed_on(self, info: dict, forbidden: Bools) -> dict:
        if not self.effect.keeps_mask:
            return without_mask(info)
        if not self.effect.inner.masked:
            return info
        masks = info["action_mask"].astype(bool)  # a partial reset reports only on the copies that it touched
        self._masks = masks if self._masks is None else np.where(info["_action_mask"][:, None], masks, self._masks)
        if not self.effect.uses_actions:
            return info
        final = {"final_info": info["final_info"] | {"forbidden_action": forbidden}} if "final_info" in info else {}
        return info | final | {"forbidden_action": forbidden.copy()}


def without_mask(info: dict) -> dict:
    return {
        key: without_mask(value) if key == "final_info" else value
        for key, value in info.items()
        if key not in _MASK_KEYS
    }
