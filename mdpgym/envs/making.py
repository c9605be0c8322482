"""From a model, a file or a registered problem to an environment."""

import inspect
import pkgutil
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from mdpgym.envs.blueprint import Blueprint, default_time_limit
from mdpgym.envs.env import ModelEnv
from mdpgym.envs.vector import ModelVectorEnv
from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import whole_number
from mdpgym.models.objective import OBJECTIVE
from mdpgym.models.view import Model
from mdpgym.problems.catalogue import CATALOGUE


def make_env(
    model: Model | str | PathLike[str],
    *,
    max_episode_steps: int | None = None,
    encoding: str = "index",
    render_mode: str | None = None,
) -> gymnasium.Env:
    """A Gymnasium environment that plays a model, a model file or an id of the catalogue.

    Episodes are truncated after `max_episode_steps`, which changes no value. The default suits the
    objective, and -1 means never. `encoding` is "index", "one-hot", "features" or "random".
    """
    model, limit = _model_and_limit(model, max_episode_steps)
    spec = EnvSpec(
        "mdpgym/Model-v0",
        entry_point="mdpgym.envs.env:ModelEnv",
        kwargs={"model": model, "encoding": encoding, "render_mode": render_mode},
        max_episode_steps=limit,
        order_enforce=False,
        disable_env_checker=True,
    )
    return gymnasium.make(spec)


def make_vec_env(
    model: Model | str | PathLike[str],
    num_envs: int,
    *,
    max_episode_steps: int | None = None,
    encoding: str = "index",
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
) -> ModelVectorEnv:
    """A native Gymnasium vector environment of `num_envs` copies. The other options are those of `make_env`."""
    model, limit = _model_and_limit(model, max_episode_steps)
    blueprint = replace(Blueprint.of(model, encoding), time_limit=limit)
    return ModelVectorEnv(blueprint, num_envs, autoreset_mode, render_mode)


def is_file(source: Any) -> bool:
    if isinstance(source, str):
        return source not in gymnasium.registry and bool(Path(source).suffix) and ":" not in Path(source).name
    return isinstance(source, PathLike)


def _model_and_limit(source: Any, max_episode_steps: int | None) -> tuple[Model, int | None]:
    if is_file(source):
        from mdpgym.formats.files import load

        source = load(source)
    elif isinstance(source, str):
        entries = {entry.id: entry for entry in CATALOGUE}
        if source not in entries:
            remedy = "Use gymnasium.make." if source in gymnasium.registry else suggestion(source, entries)
            raise InputError(f"{source!r} is not a model of the catalogue. {remedy}")
        if max_episode_steps is None:
            max_episode_steps = entries[source].time_limit
        source = build_problem(entries[source].function)
    if max_episode_steps is None:
        return source, default_time_limit(Blueprint.of(source).mdp)
    return source, None if max_episode_steps == -1 else whole_number("max_episode_steps", max_episode_steps)


def problem_env(problem: str, encoding: str = "index", render_mode: str | None = None, **parameters: Any) -> ModelEnv:
    """The entry point of registered ids."""
    return ModelEnv(build_problem(problem, **parameters), encoding, render_mode)


problem_env.metadata = ModelEnv.metadata  # type: ignore[attr-defined]  # where Gymnasium looks for render modes


def problem_vector_env(problem: str, num_envs: int, max_episode_steps: int = -1, **keywords: Any) -> ModelVectorEnv:
    """The vector entry point of registered ids."""
    options = {name: keywords.pop(name) for name in ("encoding", "autoreset_mode", "render_mode") if name in keywords}
    return make_vec_env(build_problem(problem, **keywords), num_envs, max_episode_steps=max_episode_steps, **options)


def build_problem(problem: str, **parameters: Any) -> Any:
    """The model of "module:function". Every problem also takes `discount`, `horizon` and `average`."""
    function = pkgutil.resolve_name(problem)
    signature = inspect.signature(function).parameters
    known = [name for name, parameter in signature.items() if parameter.kind is not parameter.VAR_KEYWORD]
    for name in parameters.keys() - {*known, *OBJECTIVE}:
        raise InputError(
            f"{function.__name__} has no parameter {name!r}. {suggestion(name, dict.fromkeys([*known, *OBJECTIVE]))}"
        )
    objective = {name: value for name in OBJECTIVE if (value := parameters.pop(name, None)) is not None}
    if len(known) < len(signature) or objective.keys() <= set(known):
        return function(**parameters, **objective)
    return function(**parameters).replace(**objective)
