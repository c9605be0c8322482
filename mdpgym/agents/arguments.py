"""What every built-in agent does with its arguments."""

from typing import Any

import gymnasium
import numpy as np

from mdpgym.envs.blueprint import Blueprint
from mdpgym.envs.sources import as_env
from mdpgym.errors import InputError
from mdpgym.problems.parts import number
from mdpgym.wrappers.stack import blueprint_of

FALLBACK_DISCOUNT = 0.99


def playable(env: Any) -> Any:
    """The environment's `Blueprint` if it has one, to be played natively, and otherwise the environment."""
    if isinstance(env, Blueprint):
        return env
    env = as_env(env)
    try:
        return blueprint_of(env)
    except InputError:
        if isinstance(env, gymnasium.Env):
            return env
        raise


def default_discount(env: Any) -> float:
    """The model's own, except that 1 is safe only where the agent sees the end coming."""
    if not isinstance(env, Blueprint):
        return FALLBACK_DISCOUNT
    discount = env.mdp.objective.discount
    return discount if discount < 1 or env.observed_horizon else FALLBACK_DISCOUNT


def environment_seed(seed: int, copy: int = 0) -> int:
    """A seed whose stream is unrelated to that of `seed` itself, and to those of other seeds and copies."""
    return int(np.random.SeedSequence(seed, spawn_key=(copy,)).generate_state(1, np.uint64)[0])


def positive(what: str, value: Any, most: float = 1e150) -> float:
    if not 0 < number(what, value) <= most:
        raise InputError(f"{what} is {value!r}. Give a number above 0, and at most {most:g}.")
    return float(value)
