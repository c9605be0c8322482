"""An unmodified Stable-Baselines3 algorithm, behind the protocol of every agent."""

import contextlib
import importlib
import inspect
from typing import Any

import numpy as np

from mdpgym.agents.arguments import default_discount, default_reward_scale, playable, positive
from mdpgym.agents.sb3_env import copies_of
from mdpgym.agents.sb3_import import require_sb3
from mdpgym.agents.sb3_presets import PRESETS
from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import chance, number, whole_number

require_sb3()
import torch  # noqa: E402
from stable_baselines3.common.callbacks import BaseCallback  # noqa: E402
from stable_baselines3.common.logger import Logger  # noqa: E402
from stable_baselines3.common.utils import LinearSchedule  # noqa: E402

_SET_ELSEWHERE = ("self", "policy", "env", "seed", "verbose", "tensorboard_log", "_init_setup_model")
_SCHEDULED = ("learning_rate", "clip_range")
_SHARES = ("gamma", "gae_lambda", "tau", "exploration_fraction", "exploration_initial_eps", "exploration_final_eps")
_COUNTS = {"n_envs": 10**4, "n_steps": 10**6, "batch_size": 10**6, "buffer_size": 10**8}  # and their limits
_COUNTS |= dict.fromkeys(("n_epochs", "target_update_interval", "n_critic_updates"), 10**9)


class SB3Agent:
    """`sb3_model` is the algorithm itself, and is what scoring reads.

    Args:
        algo: a name from `PRESETS`.
        total_steps: the whole budget, which schedules follow.
        reward_scale: the algorithm sees rewards divided by this. By default 1, unless the model's are unusually sized.
        params: `n_envs`, and the algorithm's own arguments, laid over the preset. `gamma` replaces `discount`.
            A rate "lin_0.003" falls from 0.003 to 0, and `activation_fn` may be a name in `torch.nn`.
    """

    def __init__(
        self,
        env: Any,
        algo: str,
        *,
        total_steps: int,
        seed: int = 0,
        discount: float | None = None,
        reward_scale: float | None = None,
        **params: Any,
    ) -> None:
        if algo not in PRESETS:
            raise InputError(f"Stable-Baselines3 has no algorithm {algo!r} here. {suggestion(algo, PRESETS)}")
        package, name, preset = PRESETS[algo]
        require_sb3(package)
        algorithm, played = getattr(importlib.import_module(package), name), playable(env)
        _check_params(algo, algorithm, params)
        self.params = {"gamma": default_discount(played.blueprint) if discount is None else discount, "device": "cpu"}
        self.params |= _laid_over(preset, params)
        self.discount = chance("gamma", self.params["gamma"])
        self._total_steps = whole_number("total_steps", total_steps)
        arguments = _arguments(self.params)
        scale = (
            default_reward_scale(played.blueprint) if reward_scale is None else positive("reward_scale", reward_scale)
        )
        self.params["reward_scale"] = scale
        envs = copies_of(played, arguments.pop("n_envs"), scale)
        if algo == "maskable-ppo" and not envs.has_attr("action_masks"):
            raise InputError("maskable-ppo needs an environment with action_masks(). Use ppo.")
        policy = "MlpLstmPolicy" if algo == "recurrent-ppo" else "MlpPolicy"
        try:
            self.sb3_model = algorithm(policy, envs, seed=whole_number("seed", seed, least=0), **arguments)
        except (TypeError, ValueError, AssertionError, NotImplementedError, RuntimeError) as error:
            raise InputError(f"{name} refused its parameters: {error}") from error
        self.sb3_model.policy.reward_scale = scale  # for whoever reads the critic
        self.sb3_model.set_logger(Logger(None, []))  # the default one leaves a folder behind at each call

    @property
    def steps(self) -> int:
        return self.sb3_model.num_timesteps

    def learn(self, steps: int) -> None:
        """Go on to the end of the rollout that completes this many more steps, and learn from it.

        The weights are those of one unbroken call for the whole budget, however it is split.
        """
        goal = self.steps + whole_number("steps", steps, least=0)
        rest = max(goal, self._total_steps) - self.steps
        with contextlib.suppress(_Paused):
            self.sb3_model.learn(rest, callback=_PauseAt(goal), log_interval=None, reset_num_timesteps=False)

    def weights(self) -> dict[str, np.ndarray]:
        """The policy's `state_dict`."""
        return {name: tensor.cpu().numpy() for name, tensor in self.sb3_model.policy.state_dict().items()}


class _Paused(Exception):
    pass


class _PauseAt(BaseCallback):
    """Leaves `learn` between an update and the next rollout, the one place where nothing is half done."""

    def __init__(self, goal: int) -> None:
        super().__init__()
        self._goal = goal

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._goal:
            raise _Paused

    def _on_step(self) -> bool:
        return True


def _check_params(algo: str, algorithm: type, params: dict[str, Any]) -> None:
    """The library takes anything, and would fail only at its first update."""
    defaults = {"n_envs": 1, "reward_scale": 1.0}
    defaults |= {key: one.default for key, one in inspect.signature(algorithm).parameters.items()}
    known = [key for key in defaults if key not in _SET_ELSEWHERE]
    for key, value in params.items():
        if key not in known:
            raise InputError(f"{algo} has no parameter {key!r}. {suggestion(key, known)}")
        if isinstance(defaults[key], bool):
            if not isinstance(value, bool):
                raise InputError(f"{key} is {value!r}. Give true or false.")
        elif key in _SHARES:
            chance(key, value)
        elif key in _COUNTS:
            positive(key, whole_number(key, value), most=_COUNTS[key])
        elif isinstance(defaults[key], int | float) and key not in (*_SCHEDULED, "train_freq"):
            number(key, value)


def _laid_over(preset: Any, params: dict[str, Any]) -> dict[str, Any]:
    merged = {**preset, **params}
    if isinstance(params.get("policy_kwargs"), dict):
        merged["policy_kwargs"] = preset.get("policy_kwargs", {}) | params["policy_kwargs"]
    return merged


def _arguments(params: dict[str, Any]) -> dict[str, Any]:
    """What a config file can spell, as the objects that the library wants."""
    arguments = dict(params)
    for key, value in params.items():
        if key in _COUNTS:
            arguments[key] = int(value)
        elif key in _SCHEDULED and not callable(value):
            arguments[key] = _schedule(key, value)
        elif key == "train_freq" and isinstance(value, list):
            arguments[key] = tuple(value)
        elif key == "policy_kwargs" and isinstance(value, dict):
            arguments[key] = dict(value)
            if isinstance(activation := value.get("activation_fn"), str):
                choices = torch.nn.modules.activation.__all__
                if activation not in choices:
                    raise InputError(f"torch.nn has no activation {activation!r}. {suggestion(activation, choices)}")
                arguments[key]["activation_fn"] = getattr(torch.nn, activation)
    return arguments


def _schedule(key: str, value: Any) -> Any:
    if isinstance(value, str) and value.startswith("lin_"):
        with contextlib.suppress(ValueError):
            return LinearSchedule(positive(key, float(value.removeprefix("lin_"))), 0.0, 1.0)
    return positive(key, value)
