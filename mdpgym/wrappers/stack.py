"""From any environment, through its wrappers, to its exact description."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from mdpgym.envs.blueprint import Blueprint, default_time_limit
from mdpgym.envs.encodings import Encoding, Index
from mdpgym.envs.sources import as_env, is_file
from mdpgym.errors import InputError
from mdpgym.formats.toy_text import import_table
from mdpgym.models.mdp import MDP
from mdpgym.models.pomdp import pomdp_of
from mdpgym.models.view import Model
from mdpgym.wrappers.layers import copies_in, layers_of, recodes, require_harmless
from solvers.arrays import Ints


def model_of(env: Any, discount: float | None = None) -> Any:
    """The exact model of an environment, wrappers included: an `MDP`, or a `POMDP` if the state is hidden.

    `env` may be single or vector, Gymnasium's or Stable-Baselines3's, or an id. A wrapper whose effect is
    unknown is refused by name. `discount` replaces the model's own.
    """
    blueprint = blueprint_of(env, discount)
    return blueprint.mdp if blueprint.view.shows_state else pomdp_of(blueprint.view)


def from_gymnasium(env: gymnasium.Env | str, discount: float | None = None) -> MDP:
    """The MDP of an environment with a table `P`, such as FrozenLake, Taxi or CliffWalking.

    Without a `discount` the objective is what Gymnasium reports: the undiscounted return within the time
    limit, if there is one. With a `discount` there is no horizon. A copy of the environment is stepped
    against its table, and a false table is refused.
    """
    return blueprint_of(env, discount).mdp


def blueprint_of(env: Any, discount: float | None = None) -> Blueprint:
    """`env` may also be a model, an id, a file or a blueprint.

    A wrapper describes itself with a method `wrap_blueprint(inner) -> Blueprint`.
    """
    if isinstance(env, Model):
        bare = Blueprint.of(env)
        env = replace(bare, time_limit=default_time_limit(bare.mdp))
    if isinstance(env, Blueprint):
        return _with_discount(env, discount)
    return _through(layers_of(opened(env, discount)), discount)


def opened(source: Any, discount: float | None) -> Any:
    """The environment that an id or a file names. A file may need the discount, as many hold no objective."""
    if isinstance(source, Model):
        return source
    return as_env(source, discount=discount) if is_file(source) else as_env(source)


def _through(layers: list[Any], discount: float | None) -> Blueprint:
    *wrappers, core = layers
    if copies := copies_in(core):
        first, *others = (_through(wrappers + layers_of(copy), discount) for copy in copies)
        for other in others:
            if other.fingerprint() != first.fingerprint():
                raise InputError(f"The copies in this {type(core).__name__} differ. Score one copy at a time.")
        return first
    limits = [wrapper._max_episode_steps for wrapper in wrappers if type(wrapper) is gymnasium.wrappers.TimeLimit]
    # A user's subclass of one of our environments may step in any way.
    own = getattr(core, "blueprint", None) if type(core).__module__.startswith("mdpgym.") else None
    if isinstance(own, Blueprint):
        limit = min(filter(None, [*limits, own.time_limit]), default=None)
        blueprint = replace(_with_discount(own, discount), time_limit=limit)
    elif isinstance(core, gymnasium.Env):
        limit = min(limits, default=None)
        mdp = import_table(core, 1.0, limit) if discount is None else import_table(core, discount, None)
        blueprint = Blueprint(mdp.view(), Index(mdp.n_states), limit)
    else:
        raise InputError(f"A {type(core).__name__} is not an environment or a model that mdpgym knows.")
    for wrapper in reversed(wrappers):
        blueprint = _wrap(wrapper, blueprint)
    return blueprint


def _wrap(wrapper: Any, inner: Blueprint) -> Blueprint:
    if "wrap_blueprint" in vars(type(wrapper)):
        return wrapper.wrap_blueprint(inner)
    if recodes(wrapper):
        return replace(inner, encoding=_Recoded(inner.encoding, wrapper))
    require_harmless([wrapper])
    return inner


def _with_discount(blueprint: Blueprint, discount: float | None) -> Blueprint:
    if discount is None:
        return blueprint
    return replace(blueprint, view=blueprint.view.with_objective(discount=discount, horizon=blueprint.observed_horizon))


class _Recoded(Encoding):
    """Observations after a wrapper that applies a function to each. Running statistics are read live."""

    def __init__(self, inner: Encoding, wrapper: Any) -> None:
        self.inner, self.wrapper = inner, wrapper
        self.space = getattr(wrapper, "single_observation_space", wrapper.observation_space)
        self.clocked = inner.clocked
        self.is_normalised = hasattr(wrapper, "normalize_obs") or inner.is_normalised

    def __call__(self, numbers: Ints, clock: Ints) -> np.ndarray:
        batch = self.inner(numbers, clock)
        if isinstance(self.wrapper, gymnasium.ObservationWrapper):
            return np.array([self.wrapper.observation(one) for one in batch])
        if isinstance(self.wrapper, gymnasium.vector.VectorWrapper):
            return np.array([self.wrapper.wrapper.observation(one) for one in batch])  # type: ignore[attr-defined]
        return self.wrapper.normalize_obs(batch)
