"""An exact check of a policy, for the test suites of RL libraries and for course graders."""

import math
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.exact.losses import Losses
from mdpgym.models.inputs import number
from mdpgym.scoring.evaluation import scorer_for
from mdpgym.scoring.model_scorer import ModelScorer
from mdpgym.scoring.scorer import Scorer
from mdpgym.scoring.tables import is_tabulable


def assert_near_optimal(
    env: Any,
    policy: Any,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    min_score: float | None = None,
    deterministic: bool = True,
    discount: float | None = None,
) -> float:
    """Raise `AssertionError` unless the policy's return from the start is near the optimum. Returns that return.

    `env`, `policy`, `deterministic` and `discount` are as for `evaluate`. With no tolerance the policy must count
    as solved: its gap is at most 5% of the smaller of `optimum - uniform` and `abs(optimum)`.

    Args:
        atol, rtol: the gap may be at most `atol + rtol * abs(optimum)`. `atol=0` asks for the optimum itself.
        min_score: the least score, on which the uniform policy has 0 and the optimum 1.

    The proven errors of exact values count in the policy's favour. A sampled estimate must pass with the whole
    of its interval.
    """
    __tracebackhide__ = True
    for name, limit in (("atol", atol), ("rtol", rtol), ("min_score", min_score)):
        if limit is not None:
            number(name, limit, least=0)
    scorer = scorer_for(env, discount)
    result = scorer.value(policy, greedy=deterministic)
    if math.isnan(result.value):
        raise AssertionError(f"The policy has no value. {result.note}")
    rounding = result.error + (scorer.optimum_error if scorer.optimum_kind == "exact" else 0.0)
    credited = result.value + (rounding if result.kind == "exact" else -result.error)
    if demand := _unmet_demand(scorer, credited, atol, rtol, min_score):
        optimum = "optimum" if scorer.optimum_kind == "exact" else scorer.optimum_kind.replace("_", " ")
        estimated = "" if result.kind == "exact" else f" (an estimate, within {result.error:.2g})"
        raise AssertionError(
            f"The policy earns {result.value:.9g}{estimated}, against the {optimum} of {scorer.optimum:.9g} and "
            f"{scorer.uniform:.9g} for the uniform policy ({scorer.objective}). "
            f"Its gap is {scorer.gap(result.value):.4g}, but {demand}.{_worst_choice(scorer, policy, deterministic)}"
        )
    return result.value


def _unmet_demand(scorer: Scorer, value: float, atol: float | None, rtol: float | None, min_score: float | None) -> str:
    if atol is None and rtol is None and min_score is None:
        return "" if scorer.solved(value) else "it must be within 5% to count as solved"
    if atol is not None or rtol is not None:
        allowed = (atol or 0.0) + (rtol or 0.0) * (abs(scorer.optimum) if math.isfinite(scorer.optimum) else 0.0)
        if scorer.gap(value) > allowed:
            return f"at most {allowed:.4g} is allowed"
    if min_score is None:
        return ""
    if math.isnan(score := scorer.score(value)):
        raise InputError(
            "There is no score here, as the uniform policy is optimal or infinitely bad. Give atol or rtol."
        )
    return "" if score >= min_score else f"its score of {score:.4g} must be at least {min_score:g}"


def _worst_choice(scorer: Scorer, policy: Any, greedy: bool) -> str:
    """Where the policy loses most, if the state is in view and the loss is an action's."""
    if not isinstance(scorer, ModelScorer) or scorer.blueprint.view.hides_state:
        return ""
    if not (math.isfinite(scorer.optimum) and is_tabulable(scorer.blueprint, policy)):
        return ""
    mdp, losses = scorer.blueprint.mdp, Losses(scorer.solution).map(scorer.weights(policy, greedy))
    if np.nansum(losses.never_finishes) > losses.by_action.sum():
        return " Most is lost by never finishing."
    state, action = divmod(int(losses.by_action.argmax()), mdp.n_actions)
    if not losses.by_action[state, action] > 0:
        return ""
    return f" Most is lost by {mdp.action_labels.describe(action)} in {mdp.state_labels.describe(state)}."
