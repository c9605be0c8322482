"""What a run folder keeps so that its report needs no environment, agent or solver. This runs in the workers."""

from dataclasses import asdict, astuple
from functools import lru_cache
from typing import Any, cast

import numpy as np

from mdpgym.exact.losses import Losses
from mdpgym.formats.npz import from_arrays, to_arrays
from mdpgym.models.mdp import MDP
from mdpgym.scoring.diagnosis import Diagnoser, Diagnosis, is_diagnosable
from mdpgym.scoring.model_scorer import ModelScorer
from mdpgym.scoring.scorer import Scorer
from solvers.arrays import Floats, Ints
from solvers.classes import distances

MOST_STATES_DRAWN = 2_500
_MOST_TRANSITIONS_KEPT = 500_000
_WORST_STATES = 3
_NEGLIGIBLE = 1e-4  # of the largest loss in any state
_MODEL = "model."


def env_extras(scorer: Scorer) -> dict[str, Any]:
    """Empty for an environment that has no model."""
    if not isinstance(scorer, ModelScorer):
        return {}
    blueprint, mdp = scorer.blueprint, scorer.blueprint.mdp
    extras: dict[str, Any] = {
        "states": mdp.n_states,
        "actions": mdp.n_actions,
        "objective": mdp.objective.kind,
        "hidden": bool(blueprint.view.hides_state),
        "has_regret": scorer.new_tally() is not None,
        "lacks_clock": bool(mdp.horizon) and not blueprint.encoding.clocked,
    }
    if _is_drawn(mdp):
        optimal = _when_first_reached(mdp, Losses(scorer.solution).shortfalls == 0)
        extras["optimal_actions"] = optimal > 0
        by_time = scorer.solution.values_by_time
        everywhere = _first_times(mdp), np.arange(mdp.n_states)
        extras["optimal_values"] = scorer.solution.values if by_time is None else by_time[everywhere]
        extras |= {_MODEL + name: array for name, array in to_arrays(mdp).items()}
    return extras


def stored_model(extras: dict[str, Any]) -> MDP:
    """The model that `env_extras` kept beside `optimal_actions`."""
    model = from_arrays({name.removeprefix(_MODEL): item for name, item in extras.items() if name.startswith(_MODEL)})
    return cast(MDP, model)


def run_extras(scorer: Scorer, agent: Any, discount: float | None) -> dict[str, Any]:
    """The diagnosis of an agent that has finished training with this discount."""
    found = _diagnoser(scorer).diagnose(agent, discount)
    extras: dict[str, Any] = {
        "parts": {cause: list(astuple(part)) for cause, part in found.parts.items()},
        "exploration": found.exploration,
        "critic": None if found.critic is None else asdict(found.critic),
        "notes": found.notes,
    }
    if found.losses is not None and found.mdp is not None:
        lost = found.losses.by_state
        matters = lost >= _NEGLIGIBLE * lost[np.isfinite(lost)].max(initial=0.0)
        extras |= {
            "worst": [_describe_loss(found, state) for state in found.worst_states(_WORST_STATES) if matters[state]],
            "lost_in_all": float(lost.sum()),
            "endless": found.losses.endless,
            "unavoidable": found.losses.unavoidable,
        }
        if _is_drawn(found.mdp):
            extras["lost"] = np.where(matters, lost, 0.0)
    if isinstance(scorer, ModelScorer) and found.mdp is not None and _is_drawn(found.mdp):
        extras["played"] = _when_first_reached(found.mdp, scorer.weights(agent))
    return extras


@lru_cache(maxsize=2)
def _diagnoser(scorer: Scorer) -> Diagnoser:
    return Diagnoser(scorer)


def _is_drawn(mdp: MDP) -> bool:
    return mdp.n_states <= MOST_STATES_DRAWN and len(mdp.rows.target) <= _MOST_TRANSITIONS_KEPT and is_diagnosable(mdp)


def _first_times(mdp: MDP) -> Ints:
    """With a horizon, when each state can first be reached. Time 0 would show most when they cannot occur."""
    return distances(mdp.dynamics.state_graph, np.flatnonzero(mdp.initial)).clip(0, (mdp.horizon or 1) - 1)


def _when_first_reached(mdp: MDP, by_time: np.ndarray) -> Floats:
    """(S, A) from (1 or H, rows)."""
    times = _first_times(mdp)[mdp.dynamics.owner] if len(by_time) > 1 else 0
    return mdp.by_pair(by_time[times, np.arange(mdp.dynamics.n_rows)].astype(np.float64), 0.0)


def _describe_loss(found: Diagnosis, state: int) -> dict[str, Any]:
    assert found.losses is not None and found.mdp is not None
    losses = found.losses
    circles = bool(losses.never_finishes[state] > losses.by_action[state].sum())
    action = int((losses.plays if circles else losses.by_action)[state].argmax())
    return {
        "state": str(found.mdp.states[state]),
        "action": str(found.mdp.actions[action]),
        "better": str(found.mdp.actions[losses.better[state]]),
        "time": None if losses.worst_time is None else int(losses.worst_time[state]),
        "plays": float(losses.plays[state, action]),
        "lost": float(losses.by_state[state]),
        "circles": circles,
    }
