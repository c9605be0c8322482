"""From an algorithm's name to a running agent, built in or the user's own."""

import inspect
import pkgutil
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium

from mdpgym.agents.explorers import PSRL, UCRL2
from mdpgym.agents.sb3_import import require_sb3
from mdpgym.agents.sb3_presets import PRESETS
from mdpgym.agents.tabular import DoubleQLearning, ExpectedSarsa, QLearning, Sarsa
from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import chance

TABULAR: dict[str, type] = {
    "q-learning": QLearning,
    "sarsa": Sarsa,
    "expected-sarsa": ExpectedSarsa,
    "double-q-learning": DoubleQLearning,
    "psrl": PSRL,
    "ucrl2": UCRL2,
}
BUILT_IN = (*TABULAR, *PRESETS)
_SET_BY_THE_RUN = ("env", "seed", "total_steps", "algo")

Algorithm = str | type  # a name in BUILT_IN, or the user's class


class Trainee(NamedTuple):
    agent: Any
    discount: float
    params: Mapping[str, Any]  # with the defaults filled in


def find_algorithm(algo: str | type) -> Algorithm:
    """A built-in name in any letter case, "module:Class", or the class itself."""
    if isinstance(algo, type):
        return _following_protocol(algo)
    if ":" in algo:
        try:
            found = pkgutil.resolve_name(algo)
        except Exception as error:  # importing runs the user's code
            raise InputError(f"Cannot import {algo}: {type(error).__name__}: {error}") from error
        return _following_protocol(found)
    spellings = {name.replace("-", ""): name for name in BUILT_IN}
    name = spellings.get(algo.lower().replace("-", "").replace("_", "").replace(" ", ""))
    if name is None:
        raise InputError(f'There is no agent {algo!r}. {suggestion(algo, BUILT_IN)} Name your own as "module:Class".')
    if name in PRESETS:
        require_sb3(PRESETS[name].package)
    return name


def _following_protocol(found: Any) -> type:
    if not isinstance(found, type):
        raise InputError(f"An agent must be a class, not a {type(found).__name__}.")
    for method in ("learn",) if hasattr(found, "sb3_model") else ("learn", "policy"):
        if not callable(getattr(found, method, None)):
            raise InputError(
                f"{found.__name__} has no method {method!r}. An agent needs __init__(env, *, seed, discount), "
                "learn(steps) and either policy(observations, *, greedy) or a property sb3_model."
            )
    return found


def check_params(algorithm: Algorithm, params: Mapping[str, Any]) -> None:
    """Refuse names that the agent does not take. `SB3Agent` checks its own, as that takes torch."""
    if taken := [key for key in params if key in _SET_BY_THE_RUN]:
        raise InputError(f"{taken[0]!r} is set by the experiment, so it cannot be a parameter.")
    if "discount" in params:
        chance("discount", params["discount"])
    if algorithm in PRESETS:
        return
    kind = TABULAR[algorithm] if isinstance(algorithm, str) else algorithm
    signature = inspect.signature(kind)
    known = [key for key in list(signature.parameters)[1:] if key not in _SET_BY_THE_RUN]
    takes_any = any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
    if not takes_any and (unknown := [key for key in params if key not in known]):
        raise InputError(f"{kind.__name__} has no parameter {unknown[0]!r}. {suggestion(unknown[0], known)}")
    try:
        signature.bind(None, **_keywords(kind, params, seed=0, discount=1.0, total_steps=1))
    except TypeError as error:
        raise InputError(f"Cannot call {kind.__name__}(env, seed=, discount=, **params): {error}.") from None


def start_training(
    algorithm: Algorithm, params: Mapping[str, Any], env: gymnasium.Env, *, seed: int, discount: float, total_steps: int
) -> Trainee:
    """A `discount` in `params` replaces the one given here."""
    if isinstance(algorithm, str) and algorithm in PRESETS:
        from mdpgym.agents.sb3_agent import SB3Agent

        network = SB3Agent(env, algorithm, seed=seed, total_steps=total_steps, **{"discount": discount, **params})
        return Trainee(network, network.discount, network.params)
    kind = TABULAR[algorithm] if isinstance(algorithm, str) else algorithm
    keywords = _keywords(kind, params, seed=seed, discount=discount, total_steps=total_steps)
    parameters = inspect.signature(kind).parameters.values()
    defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
    resolved = {key: value for key, value in (defaults | keywords).items() if key not in _SET_BY_THE_RUN}
    return Trainee(kind(env, **keywords), keywords["discount"], resolved)


def _keywords(kind: type, params: Mapping[str, Any], *, seed: int, discount: float, total_steps: int) -> dict[str, Any]:
    budget = {"total_steps": total_steps} if "total_steps" in inspect.signature(kind).parameters else {}
    return {"seed": seed, "discount": discount, **budget, **params}
