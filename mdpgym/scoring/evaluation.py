"""Any policy on any environment or model."""

from dataclasses import dataclass
from typing import Any

from mdpgym.errors import InputError
from mdpgym.exact.evaluation import evaluate_weights
from mdpgym.scoring.model_scorer import ModelScorer
from mdpgym.scoring.scorer import Scorer, Value
from mdpgym.scoring.tables import is_tabulable, weights_of
from mdpgym.wrappers.layers import copies_in, layers_of, require_harmless
from mdpgym.wrappers.stack import blueprint_of, opened


@dataclass(frozen=True)
class StartValue:
    """What `evaluate` returns where there is no table of values. For an estimate, the bound is a 95% interval."""

    start_value: float
    error_bound: float
    kind: str

    @classmethod
    def of(cls, value: Value) -> "StartValue":
        return cls(value.value, value.error, value.kind)


def evaluate(env: Any, policy: Any, *, deterministic: bool = True, discount: float | None = None) -> Any:
    """The exact value of a policy, as an `Evaluation`.

    Args:
        env: a model, an id, or an environment, wrapped or not. The policy is a function of its observations.
        policy: integer actions (S,) or (H, S); float probabilities (S, A) or (H, S, A); action names, as a list
            or by state; a function from one observation to an action or to probabilities; an agent with a
            `policy` method; or an SB3 model.
        deterministic: whether an agent or SB3 model plays greedily, or explores as it does in training.
        discount: replaces the model's own.

    A forbidden action counts as a uniformly random allowed one, as it does in play. A policy that has no table,
    such as a recurrent network, gets a `StartValue` whose `kind` is "estimate".
    """
    env = opened(env, discount)
    if _tagging_env(env) is not None:
        return StartValue.of(scorer_for(env, discount).value(policy, greedy=deterministic))
    blueprint = blueprint_of(env, discount)
    if not is_tabulable(blueprint, policy):
        from mdpgym.scoring.estimate import estimate

        return StartValue.of(estimate(blueprint, policy, greedy=deterministic))
    return evaluate_weights(blueprint.mdp, weights_of(blueprint, policy, deterministic))


def scorer_for(env: Any, discount: float | None = None) -> Scorer:
    """Solve the environment's model once, to score many policies on it."""
    env = opened(env, discount)
    if (tagging := _tagging_env(env)) is None:
        return ModelScorer(blueprint_of(env, discount))
    if discount is not None:
        raise InputError("The tagging environment is scored by its reward per word, so it takes no discount.")
    from mdpgym.scoring.tagging import TaggingScorer

    return TaggingScorer(tagging)


def _tagging_env(env: Any) -> Any:
    """The tagging environment inside `env`, if that is what it is."""
    *wrappers, core = layers_of(env)
    if copies := getattr(core, "envs", None) and copies_in(core):
        *inner, core = layers_of(copies[0])
        wrappers += inner
    if type(core).__name__ != "TaggingEnv":
        return None
    require_harmless(wrappers)
    return core
