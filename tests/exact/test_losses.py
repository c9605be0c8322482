import numpy as np
import pytest
from hypothesis import assume, given, reject, settings
from hypothesis import strategies as st
from support.enumeration import small_model

import mdpgym
from mdpgym.exact.evaluation import evaluate_weights
from mdpgym.exact.losses import Losses
from mdpgym.exact.occupancy import occupancy
from mdpgym.models.policy import policy_weights

OBJECTIVES = [{"discount": 0.9}, {"horizon": 4}, {"horizon": 3, "discount": 0.5}, {"discount": 1}, {"average": True}]


def random_case(seed, objective):
    mdp, random = small_model(seed).mdp(**objective), np.random.default_rng(seed)
    shape = (mdp.horizon, mdp.n_states) if mdp.horizon and seed % 2 else (mdp.n_states,)
    draws = random.integers(1, 3)
    return mdp, policy_weights(mdp, random.multinomial(draws, [1 / mdp.n_actions] * mdp.n_actions, shape) / draws)


def losses_of(mdp, policy):
    return Losses(mdpgym.solve(mdp)).map(policy_weights(mdp, policy))


def steps(*outcomes, **options):
    """Sure steps: (state, action, next state or None to stop, reward). Episodes start in state 0."""
    state, action, target, reward = zip(*outcomes, strict=True)
    mask = np.zeros((max(state) + 1, max(action) + 1), dtype=bool)
    mask[state, action] = True
    stops, sizes = [end is None for end in target], dict(zip(("n_states", "n_actions"), mask.shape, strict=True))
    target = [start if end is None else end for start, end in zip(state, target, strict=True)]
    return mdpgym.MDP.from_transitions(
        state, action, target, 1.0, reward, stops, mask=mask, initial=0, **sizes, **options
    )


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_the_map_sums_to_the_gap(objective, seed):
    mdp, weights = random_case(seed, objective)
    try:
        solution, own = mdpgym.solve(mdp), evaluate_weights(mdp, weights)
    except mdpgym.UndefinedValueError:
        reject()
    assume(np.isfinite(solution.start_value) and solution.values.max() < np.inf)
    losses = Losses(solution).map(weights)
    assert losses.total == pytest.approx(solution.start_value - own.start_value, abs=1e-8)
    assert losses.by_action.min() >= 0
    assert not Losses(solution).map(policy_weights(mdp, solution.policy)).by_action.any()


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_occupancy_agrees_with_stepping_the_distribution(objective, seed):
    mdp, weights = random_case(seed, objective)
    moves, here, history = mdp.dynamics.moves.toarray(), mdp.initial, []
    for time in range(mdp.horizon or 2400):
        history.append(here)
        here = mdp.objective.discount * (here[mdp.dynamics.owner] * weights[time % len(weights)]) @ moves
    where = occupancy(mdp, weights)
    assert where.visits.sum(axis=0) == pytest.approx(np.where(where.trapped, 0, np.sum(history, axis=0)), abs=1e-8)
    if not mdp.horizon:
        assert where.long_run == pytest.approx(np.mean(history[-12:], axis=0), abs=1e-8)


def test_circling_among_tied_actions_never_finishes():
    losses = losses_of(steps((0, 0, 1, 0), (1, 0, 1, 0), (1, 1, None, 5), discount=1), [0, 0])
    assert not losses.by_action.any()
    assert (losses.never_finishes.tolist(), losses.endless, losses.total) == ([0, 5], 1, 5)


def test_an_endless_loss_is_placed_on_the_action_that_is_repeated():
    mdp = steps((0, 0, 1, -1), (1, 0, 0, -1), (1, 1, None, -1), discount=1)
    losses = losses_of(mdp, [0, 0])
    assert losses.by_action.tolist() == [[0, 0], [np.inf, 0]]
    assert not losses.never_finishes.any()


def test_entering_a_hopeless_state_is_the_loss():
    mdp = steps((0, 0, 1, 0), (0, 1, None, 0), (1, 0, 1, -1), discount=1)
    assert losses_of(mdp, [0, 0]).by_state.tolist() == [np.inf, 0]


def test_average_reward_is_lost_on_the_way_and_in_the_long_run():
    mdp = steps((0, 0, 1, 0), (0, 1, 2, 0), (1, 0, 1, 7), (2, 0, 2, 3), (2, 1, 2, 2), average=True)
    assert losses_of(mdp, [1, 0, 1]).by_action.tolist() == [[0, 4], [0, 0], [0, 1]]
