"""Why a policy falls short of the optimum."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mdpgym.errors import UndefinedValueError
from mdpgym.exact.losses import LossMap
from mdpgym.models.inputs import chance
from mdpgym.models.mdp import MDP
from mdpgym.scoring.diagnosis_critic import CriticError, NoCriticError, critic_error, critic_of
from mdpgym.scoring.diagnosis_parts import Attribution, Part
from mdpgym.scoring.evaluation import scorer_for
from mdpgym.scoring.model_scorer import ModelScorer
from mdpgym.scoring.policies import sb3_network
from mdpgym.scoring.scorer import Scorer, Value, drop
from mdpgym.scoring.tables import is_tabulable
from solvers.arrays import Floats
from solvers.errors import ConvergenceError

MAX_CELLS = 50_000_000  # time steps x allowed actions; several arrays of this size are needed at once
_TOO_LARGE = f"The horizon times the number of allowed actions in all states is past the limit of {MAX_CELLS:,}."
_NO_MODEL = "This environment has no table of states, and so no true values by state."
_NO_TABLE = "The policy has no table of probabilities by state, so its value is estimated from episodes."


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """`parts` sum to `gap`, and so does `losses.total`. With `exploration` they sum to the exploring policy's gap.

    The keys of `parts` are those that apply of "memory", "clock", "discount", and "learning" or "unexplained".
    Where `parts` is empty, or `losses` or `critic` is None, `notes` says why under that name.
    """

    objective: str
    optimum: float
    optimum_kind: str
    value: float
    value_kind: str
    behaviour_value: float
    parts: dict[str, Part] = field(default_factory=dict)
    losses: LossMap | None = None
    critic: CriticError | None = None
    notes: dict[str, str] = field(default_factory=dict)
    mdp: MDP | None = None  # whose states `losses` is about

    @property
    def gap(self) -> float:
        return drop(self.optimum, self.value)

    @property
    def exploration(self) -> float:
        """What exploring costs. It is negative where exploring happens to help."""
        return drop(self.value, self.behaviour_value)

    def worst_states(self, count: int = 5) -> list[int]:
        """The states that lose the most, worst first."""
        lost = np.empty(0) if self.losses is None else self.losses.by_state
        return [int(state) for state in np.argsort(-lost, kind="stable")[:count] if lost[state] > 0]

    def __repr__(self) -> str:
        def line(name: str, size: float, kind: str = "exact", words: str = "") -> str:
            size = 0.0 if abs(size) < 1e-12 * abs(self.optimum) < math.inf else size
            label = "" if kind == "exact" else f"({kind.replace('_', ' ')}) "
            return f"{name:<14}{size:>12.6g}  {label}{words}".rstrip()

        lines = [
            line("optimum", self.optimum, self.optimum_kind, self.objective),
            line("value", self.value, self.value_kind),
            line("gap", self.gap, self.optimum_kind if self.value_kind == "exact" else self.value_kind),
            *(line(f"  {cause}", part.size, part.kind, part.reason) for cause, part in self.parts.items()),
            line("exploration", self.exploration, self.value_kind),
        ]
        if self.losses is not None and self.mdp is not None:
            lost, labels = self.losses.by_state, self.mdp.state_labels
            lines += [line("lost", lost[state], words=f"in {labels.describe(state)}") for state in self.worst_states(3)]
        if self.critic is not None:
            lines.append(line("critic error", self.critic.error, words=f"against the {self.critic.target}"))
        return "\n".join(lines + [f"no {name}: {note}" for name, note in self.notes.items()])


def diagnose(env: Any, policy: Any, *, discount: float | None = None, agent_discount: float | None = None) -> Diagnosis:
    """Split the gap of a policy by cause and by state, and compare its critic with the true values.

    `env`, `policy` and `discount` are as in `evaluate`. `agent_discount` is the discount that the policy was
    learned with. It is read from an SB3 model's `gamma` or an agent's `discount`; a policy without one is
    taken to aim at the scored objective.
    """
    if agent_discount is None:
        network = sb3_network(policy)
        agent_discount = getattr(policy, "discount", None) if network is None else getattr(network, "gamma", None)
    if agent_discount is not None:
        agent_discount = chance("agent_discount", agent_discount)
    return Diagnoser(scorer_for(env, discount)).diagnose(policy, agent_discount)


def is_diagnosable(mdp: MDP) -> bool:
    return not mdp.horizon or mdp.horizon * mdp.dynamics.n_rows <= MAX_CELLS


class Diagnoser:
    """Diagnoses many policies on one scorer, and solves what they share once."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._attribution: Attribution | None = None
        self._why_not = _TOO_LARGE if isinstance(scorer, ModelScorer) else _NO_MODEL
        if isinstance(scorer, ModelScorer) and is_diagnosable(scorer.blueprint.mdp):
            self._attribution = Attribution(scorer)

    def diagnose(self, policy: Any, discount: float | None) -> Diagnosis:
        attribution = self._attribution
        if attribution is None or not is_tabulable(attribution.scorer.blueprint, policy):
            value, behaviour = self.scorer.value(policy), self.scorer.value(policy, greedy=False)
            return self._without_table(value, behaviour, discount)
        scorer, blueprint = attribution.scorer, attribution.scorer.blueprint
        greedy, exploring = scorer.weights(policy, True), scorer.weights(policy, False)
        value = scorer.value_of_weights(greedy)
        clocked = blueprint.encoding.clocked or len(greedy) > 1
        found = self._begin(value, value if np.array_equal(greedy, exploring) else scorer.value_of_weights(exploring))
        losses = critic = None
        if not math.isnan(value.value):
            found.parts.update(attribution.parts(value.value, greedy, discount, clocked))
            losses = _checked_losses(attribution, greedy, found)
        try:
            critic_of(policy)
            goal = attribution.goal(discount, clocked)
            if goal is None or goal.mdp.average or (goal.mdp.horizon and not clocked):
                raise NoCriticError("Its estimates aim at no finite discounted or total reward.")
            critic = critic_error(blueprint, goal.solution, policy, greedy, exploring)
        except (NoCriticError, UndefinedValueError, ConvergenceError) as error:
            found.notes["critic"] = str(error)
        return replace(found, losses=losses, critic=critic, mdp=blueprint.mdp)

    def _without_table(self, value: Value, behaviour: Value, discount: float | None) -> Diagnosis:
        """All that two returns can tell."""
        found, attribution = self._begin(value, behaviour), self._attribution
        if not math.isnan(value.value):
            if attribution is None:
                kind = self.scorer.optimum_kind if value.kind == "exact" else value.kind
                found.parts["unexplained"] = Part(found.gap, kind, self._why_not)
            else:
                clocked = attribution.scorer.blueprint.encoding.clocked
                found.parts.update(attribution.parts(value.value, None, discount, clocked))
        found.notes.update(dict.fromkeys(("losses", "critic"), self._why_not if attribution is None else _NO_TABLE))
        return found

    def _begin(self, value: Value, behaviour: Value) -> Diagnosis:
        scorer = self.scorer
        notes = dict.fromkeys(("parts", "losses"), value.note) if math.isnan(value.value) else {}
        return Diagnosis(
            scorer.objective, scorer.optimum, scorer.optimum_kind, value.value, value.kind, behaviour.value, notes=notes
        )


def _checked_losses(attribution: Attribution, weights: Floats, found: Diagnosis) -> LossMap | None:
    """The map, provided that it adds up to the gap, which was computed another way."""
    goal = attribution.goal(None, True)
    if goal is None or not math.isfinite(found.optimum):
        found.notes["losses"] = "The optimum is infinite, so no state has a share of the gap."
        return None
    try:
        losses = replace(goal.map(weights), unavoidable=goal.solution.start_value - found.optimum)
    except ConvergenceError as error:
        found.notes["losses"] = str(error)
        return None
    noise = 10 * goal.solution.error_bound + 1e-7 * abs(goal.solution.start_value)
    if math.isclose(losses.total, found.gap, rel_tol=1e-6, abs_tol=noise):
        return losses
    found.notes["losses"] = "The losses by state do not add up to the gap, as they are too small or infinities cancel."
    return None
