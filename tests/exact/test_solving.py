import pickle

import numpy as np
import pytest
from support.enumeration import small_model

import mdpgym
from mdpgym import MDP, ConvergenceError, InputError, UndefinedValueError, evaluate, solve
from mdpgym.exact.solving import METHODS
from mdpgym.problems.economy import economy

ECONOMY = np.array([-39.84375, -21.09375, -60.9375])


def deterministic(successors, rewards, **options):
    """A successor of -1 stops."""
    successors = np.array(successors)
    states, actions = np.indices(successors.shape)
    outcomes = (states, actions, np.where(successors < 0, states, successors), 1.0, rewards, successors < 0)
    return MDP.from_transitions(*outcomes, n_states=len(successors), n_actions=successors.shape[1], **options)


@pytest.mark.parametrize("method", METHODS)
def test_the_economy(method):
    solution = solve(economy(), method)
    assert np.abs(solution.values - ECONOMY).max() <= solution.error_bound <= 61e-9
    assert solution.policy.tolist() == [0, 1, 2]
    assert np.array_equal(solution.optimal_actions, np.eye(3, dtype=bool))
    assert solution.start_value == pytest.approx(-40.625)
    assert solution.q.max(axis=1) == pytest.approx(ECONOMY)


def test_one_sweep_of_the_economy():
    solution = solve(economy(), "value_iteration", initial_values=[-5, 10, -20], max_iterations=1, keep_iterates=True)
    assert solution.values == pytest.approx([-8.5, 9.5, -28])
    assert solution.iterates == pytest.approx(np.array([[-5, 10, -20], [-8.5, 9.5, -28]]))
    assert not solution.converged
    assert "not converged" in repr(solution)
    assert solution.error_bound == pytest.approx(8 * 0.9 / 0.1)


def test_a_threshold_is_not_a_bound():
    solution = solve(economy(), threshold=0.01, keep_iterates=True)
    changes = np.abs(np.diff(solution.iterates, axis=0)).max(axis=1)
    assert changes[-1] < 0.01 <= changes[-2]
    assert not solution.converged
    assert 0.05 < np.abs(solution.values - ECONOMY).max() <= solution.error_bound <= 0.09


@pytest.mark.parametrize("objective", [{"discount": 0.95}, {"discount": 1}, {"average": True}])
def test_policy_iteration_never_gets_worse(objective):
    lake = mdpgym.from_gymnasium("FrozenLake8x8-v1", discount=1)
    mdp = mdpgym.model_of("mdpgym/RiverSwim-v0") if "average" in objective else lake.replace(**objective)
    solution = solve(mdp, "policy_iteration", keep_iterates=True)
    assert solution.iterates.shape == (solution.iterations + 1, mdp.n_states)
    assert solution.iterations > 2
    assert (np.diff(solution.iterates[1:], axis=0) >= -1e-12).all()
    assert solution.iterates[-1] == pytest.approx(solution.values)


def test_an_unreachable_tolerance_raises_with_a_remedy():
    with pytest.raises(ConvergenceError, match="larger tol"):
        solve(economy(), tol=1e-30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "value-iteration"}, "Did you mean 'value_iteration'"),
        ({"tol": 0}, "positive"),
        ({"initial_values": [1, 2]}, "3 finite numbers"),
        ({"initial_values": [1, 2, np.nan]}, "3 finite numbers"),
        ({"max_iterations": 0}, "whole number"),
        ({"method": "backward_induction"}, "needs a horizon"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(InputError, match=message):
        solve(economy(), **options)


def test_a_horizon_too_long_to_store_is_refused():
    with pytest.raises(InputError, match="past the limit"):
        solve(economy().replace(horizon=10**9))


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0, 1, 3], "holds 3 at position 2"),
        ([0, -1, 2], "holds -1"),
        ([0.0, 1.0, 2.0], "integer actions"),
        (np.full((3, 3), 0.5), "sum to 1"),
        (np.full((3, 3), np.nan), "sum to 1"),
        (["tighten", "hodl", "hold"], "Did you mean 'hold'"),
        ({"stable": "hold"}, "no action for states 'inflation', 'deflation'"),
        (lambda state: int(np.random.default_rng().integers(3)), "instead of sampling"),
        (lambda state: 0.5, "Return an integer action"),
    ],
)
def test_bad_policies(policy, message):
    with pytest.raises(InputError, match=message):
        evaluate(economy(), policy)


def test_every_way_to_give_a_policy():
    names = ["tighten", "hold", "stimulate"]
    by_state = dict(zip(economy().states, names, strict=True))
    for policy in ([0, 1, 2], np.eye(3), np.eye(3, dtype=np.float32), names, by_state, int, np.eye(3).__getitem__):
        assert evaluate(economy(), policy).values == pytest.approx(ECONOMY, rel=1e-13)


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"discount": 1}, {"average": True}, {"horizon": 6}])
@pytest.mark.parametrize("size", [3, 300])
def test_a_huge_value_does_not_blur_states_that_cannot_reach_it(objective, size):
    rng = np.random.default_rng(0)
    stays = 0.875 if objective == {"discount": 1} else 1
    transitions = np.zeros((size + 1, 2, size + 1))
    transitions[:size, :, :size] = rng.dirichlet(np.full(size, 3 / size), (size, 2)) * stays
    transitions[size, :, size] = stays
    rewards = np.vstack([rng.random((size, 2)), [1e15, 1e15]])
    alone = solve(MDP(transitions[:size, :, :size], rewards[:size], may_stop=True, **objective))
    together = solve(MDP(transitions, rewards, may_stop=True, **objective))
    assert together.values[:size] == pytest.approx(alone.values, rel=3e-9)
    assert np.array_equal(together.optimal_actions[:size], alone.optimal_actions)
    assert np.array_equal(together.policy[..., :size], alone.policy)


def test_a_cycle_with_no_limit_is_named():
    cycle = deterministic([[1], [0], [-1]], [[1], [-1], [5]], discount=1, states=["up", "down", "apart"])
    for attempt in (lambda: solve(cycle), lambda: evaluate(cycle, [0, 0, 0])):
        with pytest.raises(UndefinedValueError, match="states 'up', 'down':"):
            attempt()


def test_a_way_out_as_good_as_a_swinging_cycle_is_taken():
    solution = solve(deterministic([[1, -1], [0, 0]], [[1, 0.5], [-1, -1]], discount=1))
    assert solution.values == pytest.approx([0.5, -0.5])
    assert solution.policy[0] == 1


def test_a_loop_that_is_fair_up_to_rounding_is_not_infinite():
    loop = deterministic([[1, -1], [2, -1], [0, -1]], [[0.1, 0], [0.2, 0], [-0.3, 0]], discount=1)
    assert solve(loop).values == pytest.approx([0.3, 0.2, 0], abs=1e-12)
    gamble = MDP.from_transitions(0, 0, 0, [0.1, 0.9], [0.9 / 0.1 * 0.3, -0.3], n_states=1, n_actions=1, discount=1)
    assert solve(gamble).values.tolist() == [0]


@pytest.mark.parametrize(("chance", "expected"), [(0.5, 7.0), (0.75, np.inf), (0.25, -np.inf)])
def test_rates_decide_between_two_infinities(chance, expected):
    transitions = [[[0, chance, 1 - chance]], [[0, 1, 0]], [[0, 0, 1]]]
    mdp = MDP(transitions, [7, 1, -1], discount=1, initial=[0, chance, 1 - chance])
    solution = solve(mdp)
    assert solution.values.tolist() == pytest.approx([expected, np.inf, -np.inf])
    assert solution.q[0, 0] == pytest.approx(expected)
    assert solution.start_value == pytest.approx(expected - 7)


def test_a_policy_that_takes_1e40_steps_is_still_evaluated():
    size, forward = 20, 0.01
    states = np.arange(size)[:, None]
    outcomes = (states, 0, np.hstack([np.minimum(states + 1, size - 1), 0 * states]), [forward, 1 - forward], -1.0)
    ends = np.hstack([states == size - 1, states < 0])
    evaluation = evaluate(MDP.from_transitions(*outcomes, ends, n_states=size, n_actions=1), [0] * size)
    expected = -sum(forward**-k for k in range(1, size + 1))
    assert abs(evaluation.values[0] - expected) <= evaluation.error_bound <= 1e-9 * abs(evaluation.values[0])


def test_gain_of_wells_too_deep_for_a_residual():
    tiny = 1e-40
    mdp = MDP([[[1, tiny]], [[3 * tiny, 1]]], [4, 8], average=True)
    assert solve(mdp).values == pytest.approx([5, 5], rel=1e-12)


def test_a_slow_drain_of_gain_is_not_taken_for_a_tie():
    transitions = [[[1, 0], [1, 1e-20]], [[0, 1], [0, 1]]]
    solution = solve(MDP(transitions, [[1, 2], [0, 0]], average=True))
    assert solution.values.tolist() == [1, 0]
    assert solution.policy[0] == 0


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"average": True}, {"horizon": 3}])
def test_a_solution_can_be_sent_to_a_worker(objective):
    solution = solve(small_model(5).mdp(**objective))
    assert np.array_equal(pickle.loads(pickle.dumps(solution)).q, solution.q)
