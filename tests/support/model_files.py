from pathlib import Path

import numpy as np

from mdpgym import MDP

EXAMPLES = Path(__file__).parents[2] / "configs" / "models"


def meaning(model):
    """Everything that a model says, by name, so that the order of states, actions and outcomes does not count."""
    states = [str(state) for state in model.states]
    start = {states[state]: round(model.initial[state], 12) for state in np.flatnonzero(model.initial)}
    if not isinstance(model, MDP):
        moves = model.moves.todok()
        return start, {(states[here], states[there]): round(chance, 12) for (here, there), chance in moves.items()}
    rows, outcomes = model.rows, {}
    for row in range(len(rows.indptr) - 1):
        pair = states[row // model.n_actions], str(model.actions[row % model.n_actions])
        for entry in range(rows.indptr[row], rows.indptr[row + 1]):
            key = (*pair, states[rows.target[entry]], rows.reward[entry], rows.stops[entry])
            outcomes[key] = outcomes.get(key, 0) + rows.probability[entry]
    return model.objective, start, {key: round(chance, 12) for key, chance in outcomes.items()}
