"""The gap, split by cause.

The split is a ladder of returns from the optimum down to the policy's own. Each rung is what a perfect learner
would earn with one more of the agent's handicaps, and each part is the drop to a rung, so the parts add up.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mdpgym.errors import InputError, UndefinedValueError
from mdpgym.exact.action_values import action_values
from mdpgym.exact.evaluation import evaluate_weights
from mdpgym.exact.losses import Losses
from mdpgym.exact.memoryless import best_memoryless, meeting_distance
from mdpgym.exact.solving import solve
from mdpgym.models.mdp import MDP
from mdpgym.models.policy import played_weights, policy_weights
from mdpgym.models.view import View
from mdpgym.scoring.diagnosis_critic import experience
from mdpgym.scoring.model_scorer import ModelScorer
from mdpgym.scoring.scorer import drop
from solvers.arrays import Floats
from solvers.errors import ConvergenceError

Kind = Literal["exact", "upper_bound", "lower_bound", "reference", "estimate"]

_NO_GOAL = "Its own objective has no finite optimum, so there is no perfect learner to compare it with."
_NO_TABLE = "The policy depends on the past, so what it forgets cannot be told from what it has not learned."


@dataclass(frozen=True)
class Part:
    """`size` is in the units of the return. `reason` is a sentence for the reader."""

    size: float
    kind: Kind
    reason: str


class _NoLadderError(Exception):
    """Says why no perfect learner can be named."""


class _Rung(NamedTuple):
    cause: str
    value: float
    proven: bool  # rather than the best that a search found
    reason: str


class _Blind(NamedTuple):
    """The best deterministic policy of the observation alone, under some objective."""

    weights: Floats
    own_value: float
    proven: bool


class Attribution:
    """Splits gaps on one scorer, and keeps the solutions that all runs of an agent share."""

    def __init__(self, scorer: ModelScorer) -> None:
        self.scorer, self.mdp, self.view = scorer, scorer.blueprint.mdp, scorer.blueprint.view
        self._goals: dict[tuple[float | None, bool], Losses | None] = {}
        self._blind: dict[tuple[object, bool], _Blind] = {}
        self._perfect: dict[object, tuple[Floats, float]] = {}

    def goal(self, discount: float | None, clocked: bool) -> Losses | None:
        """The solved problem that an agent with this discount optimises, or None if it has no finite optimum.

        An agent that sees no clock is truncated at the time limit and learns as if there were none.
        """
        if (discount, clocked) not in self._goals:
            own = self.mdp
            if discount is not None:
                own = own.replace(discount=discount, horizon=own.horizon if clocked else None)
            try:
                solution = self.scorer.solution if own.objective == self.mdp.objective else solve(own)
                self._goals[discount, clocked] = Losses(solution) if math.isfinite(solution.start_value) else None
            except (UndefinedValueError, ConvergenceError):
                self._goals[discount, clocked] = None
        return self._goals[discount, clocked]

    def parts(self, value: float, weights: Floats | None, discount: float | None, clocked: bool) -> dict[str, Part]:
        """`weights` is None for a policy that has no table, whose `value` is an estimate."""
        optimum, goal = self.scorer.optimum, self.goal(discount, clocked)
        try:
            rungs = self._rungs(weights, discount, clocked)
        except (_NoLadderError, InputError, ConvergenceError) as error:
            kind: Kind = "estimate" if weights is None else self.scorer.optimum_kind
            return {"unexplained": Part(drop(optimum, value), kind, str(error))}
        # No handicap costs a policy more than it really loses: it may beat a perfect learner by luck.
        levels = np.fmax.accumulate([value, *(rung.value for rung in reversed(rungs))])[::-1]
        levels = np.minimum(np.append(optimum, levels), max(optimum, value))
        parts, firm = {}, self.scorer.optimum_kind == "exact"
        for rung, above, level in zip(rungs, levels.tolist(), levels[1:].tolist(), strict=False):
            loose: Kind = "reference" if rung.cause == "discount" else "upper_bound"
            kind = "estimate" if weights is None and level == value else "exact" if firm and rung.proven else loose
            parts[rung.cause] = Part(drop(above, level), kind, rung.reason)
            firm = rung.proven
        rest = drop(float(levels[-2]) if rungs else optimum, value)
        kind = "exact" if firm else "lower_bound" if rungs else self.scorer.optimum_kind
        if weights is None:
            kind = "estimate"
        if goal is None and (math.isfinite(optimum) or discount not in (None, self.mdp.discount)):
            return parts | {"unexplained": Part(rest, kind, _NO_GOAL)}
        return parts | {"learning": Part(rest, kind, "What better learning alone could still gain.")}

    def _rungs(self, weights: Floats | None, discount: float | None, clocked: bool) -> list[_Rung]:
        goal, no_clock = self.goal(discount, clocked), bool(self.mdp.horizon) and not clocked
        differs = goal is not None and goal.mdp.objective != self.mdp.objective
        own_discount = differs and discount != self.mdp.discount
        if self.view.hides_state:
            if weights is None or not math.isfinite(self.scorer.optimum):
                raise _NoLadderError(_NO_TABLE if weights is None else "The optimum is infinite.")
            rungs = [self._blind_rung("memory", clocked)]
            if goal is not None and own_discount:
                rungs.append(self._blind_with_discount(goal.mdp, weights, clocked))
            return rungs
        if goal is not None and differs:
            value = self._perfect_learner(goal, weights)
            handicaps = [f"discount {discount:g}"] * own_discount + ["no clock"] * no_clock
            reason = f"A perfect learner with {' and '.join(handicaps)} earns {value:.6g}."
            return [_Rung("discount" if own_discount else "clock", value, True, reason)]
        return [self._blind_rung("clock", clocked)] if no_clock and weights is not None else []

    def _blind_rung(self, lacking: str, clocked: bool) -> _Rung:
        best = self._best_blind(self.mdp, clocked)
        which = "of the agent's observation alone" if lacking == "memory" else "that ignores the time"
        reason = f"The best deterministic policy {which} earns{' at least' * (not best.proven)} {best.own_value:.6g}."
        return _Rung(lacking, best.own_value, best.proven, reason)

    def _perfect_learner(self, goal: Losses, weights: Floats | None) -> float:
        """The scored return of a policy that is optimal for `goal`.

        Actions that tie for the agent may differ when scored, so it keeps those of its choices that are optimal.
        """
        own = goal.mdp
        if own.objective not in self._perfect:
            solved = policy_weights(own, goal.solution.policy)
            self._perfect[own.objective] = solved, self.scorer.value_of_weights(solved).value
        solved, value = self._perfect[own.objective]
        if weights is None:
            return value
        kept = weights * (goal.shortfalls == 0)
        shares = np.add.reduceat(kept, own.dynamics.first_row[:-1], axis=1)[:, own.dynamics.owner]
        repaired = np.divide(kept, shares, out=np.broadcast_to(solved, kept.shape).copy(), where=shares > 0)
        if (repaired == solved).all():
            return value
        if own.objective.kind == "total" and not _reaches(own, repaired, goal.solution.start_value):
            return value  # circling among tied actions is not perfect
        return self.scorer.value_of_weights(repaired).value

    def _blind_with_discount(self, own: MDP, weights: Floats, clocked: bool) -> _Rung:
        scored = self._best_blind(self.mdp, clocked)
        if self._is_settled(own, scored.weights):
            reason = f"That policy is also greedy for its own values at discount {own.discount:g}."
            return _Rung("discount", scored.own_value, scored.proven, reason)
        best = self._best_blind(own, clocked)
        perfect = weights if _reaches(own, weights, best.own_value) else best.weights
        value = self.scorer.value_of_weights(perfect).value
        found = "A perfect learner" if best.proven else "The best policy found"
        reason = f"{found} with discount {own.discount:g} and that observation earns {value:.6g}."
        return _Rung("discount", value, best.proven, reason)

    def _is_settled(self, own: MDP, weights: Floats) -> bool:
        """Whether a learner of `own` that plays so finds no better action for any observation."""
        dynamics, visits = own.dynamics, experience(self.scorer.blueprint, own, weights)
        times, rows = np.nonzero(visits[:, dynamics.owner])
        worth = visits[times, dynamics.owner[rows]] * action_values(own, weights)[times, rows]
        if not np.isfinite(worth).all():
            return False
        cases = np.unique(
            times * self.view.n_observations + self.view.shown[dynamics.owner[rows]], return_inverse=True
        )[1]
        place = cases, dynamics.origin[rows] % own.n_actions
        totals = np.full((cases.max() + 1, own.n_actions), -np.inf)
        totals[place] = 0.0
        np.add.at(totals, place, worth)
        played = worth @ weights[times % len(weights), rows]
        return played >= totals.max(axis=1).sum() - 1e-9 * np.abs(worth).sum()

    def _best_blind(self, mdp: MDP, clocked: bool) -> _Blind:
        if (mdp.objective, clocked) not in self._blind:
            scorer, view = self.scorer, View(mdp, self.view.shown, self.view.n_observations)
            ceiling = scorer.optimum + scorer.optimum_error if mdp is self.mdp else math.inf
            best = best_memoryless(view, deterministic=True, clocked=clocked, ceiling=ceiling)
            weights = played_weights(mdp, best.policy[:, view.shown])
            proven = drop(best.upper, best.lower) <= meeting_distance(mdp, best.upper)
            self._blind[mdp.objective, clocked] = _Blind(weights, best.lower, proven)
        return self._blind[mdp.objective, clocked]


def _reaches(mdp: MDP, weights: Floats, target: float) -> bool:
    try:
        evaluation = evaluate_weights(mdp, weights)
    except (UndefinedValueError, ConvergenceError):
        return False
    return evaluation.start_value >= target - 4 * evaluation.error_bound - 1e-9 * abs(target)
