"""From a model, or a registered problem, to an environment."""

import inspect
import pkgutil
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from mdpgym.envs.blueprint import Blueprint, default_time_limit
from mdpgym.envs.env import ModelEnv
from mdpgym.envs.vector import ModelVectorEnv
from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import whole_number
from mdpgym.models.view import Model


def make_env(
    model: Model,
    *,
    max_episode_steps: int | None = None,
    encoding: str = "index",
    render_mode: str | None = None,
) -> gymnasium.Env:
    """A Gymnasium environment that plays `model`.

    Episodes are truncated after `max_episode_steps`, which changes no value. The default suits the
    objective, and -1 means never.
    """
    blueprint = _blueprint(model, encoding, max_episode_steps)
    spec = EnvSpec(
        "mdpgym/Model-v0",
        entry_point="mdpgym.envs.env:ModelEnv",
        kwargs={"model": model, "encoding": encoding, "render_mode": render_mode},
        max_episode_steps=blueprint.time_limit,
        order_enforce=False,
        disable_env_checker=True,
    )
    return gymnasium.make(spec)


def make_vec_env(
    model: Model,
    num_envs: int,
    *,
    max_episode_steps: int | None = None,
    encoding: str = "index",
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
) -> ModelVectorEnv:
    """A native Gymnasium vector environment of `num_envs` copies. The options are those of `make_env`."""
    return ModelVectorEnv(
        _blueprint(model, encoding, max_episode_steps), num_envs, autoreset_mode, render_mode
    )


def _blueprint(model: Model, encoding: str, max_episode_steps: int | None) -> Blueprint:
    plain = Blueprint.of(model, encoding)
    if max_episode_steps is None:
        limit = default_time_limit(plain.mdp)
    else:
        limit = None if max_episode_steps == -1 else whole_number("max_episode_steps", max_episode_steps)
    return Blueprint(plain.view, plain.encoding, limit, model)


def problem_env(
    problem: str, encoding: str = "index", render_mode: str | None = None, **parameters: Any
) -> ModelEnv:
    """The entry point of registered ids. `problem` is "module:function"."""
    return ModelEnv(_build(problem, parameters), encoding, render_mode)


def problem_vector_env(
    problem: str, num_envs: int, max_episode_steps: int = -1, **keywords: Any
) -> ModelVectorEnv:
    """The vector entry point of registered ids."""
    options = {
        name: keywords.pop(name) for name in ("encoding", "autoreset_mode", "render_mode") if name in keywords
    }
    return make_vec_env(_build(problem, keywords), num_envs, max_episode_steps=max_episode_steps, **options)


def _build(problem: str, parameters: dict[str, Any]) -> Model:
    function = pkgutil.resolve_name(problem)
    known = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for name in parameters.keys() - known.keys():
            raise InputError(f"{function.__name__} has no parameter {name!r}. {suggestion(name, known)}")
    return function(**parameters)
