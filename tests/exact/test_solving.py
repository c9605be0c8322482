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


def listed(outcomes, **options):
    """From (state, action, next state, probability, reward) or, with a last flag, stopping outcomes."""
    columns = list(zip(*[(*outcome, False)[:6] for outcome in outcomes], strict=True))
    sizes = {"n_states": max(columns[0] + columns[2]) + 1, "n_actions": max(columns[1]) + 1}
    return MDP.from_transitions(*columns, **sizes, **options)


@pytest.mark.parametrize("risk", [1, 1e-9])
def test_a_great_penalty_that_is_avoided_blurs_nothing(risk):
    size, rng = 300, np.random.default_rng(0)
    rewards = rng.random((size, 3))
    walks = [(s, a, t % size, 1 / 3, rewards[s, a]) for s, a in np.ndindex(size, 3) for t in s + rng.integers(-3, 4, 3)]
    risky = [outcome for s in range(size) for outcome in ((s, 3, size, risk, 0), (s, 3, s, 1 - risk, 0))]
    trapped = listed(walks + risky + [(size, a, size, 1, -1e9) for a in range(4)], initial=0, discount=0.99)
    solution, alone = solve(trapped), solve(listed(walks, discount=0.99))
    assert solution.values[:size] == pytest.approx(alone.values, rel=1e-8)
    assert np.array_equal(solution.optimal_actions[:size, :3], alone.optimal_actions)
    figures = mdpgym.scorer_for(trapped).checkpoint(lambda state: 0)
    assert figures["value_error"] < 1e-6
    assert not figures["solved"]


def test_a_gamble_of_huge_stakes_keeps_its_small_edge():
    assert solve(listed([(0, 0, 0, 0.5, 1e16), (0, 0, 0, 0.5, 8 - 1e16)], discount=0.9)).values == pytest.approx(40)


def test_shaping_by_a_potential_changes_totals_only_by_that_potential():
    transitions, potential = np.array([[[0.5, 0.5], [1, 0]], [[1, 0], [8 / 9, 1 / 9]]]), np.array([4.0, -5.0])
    rewards = np.broadcast_to(potential - potential[:, None, None], transitions.shape)
    assert solve(MDP(transitions, rewards, discount=1)).values == pytest.approx([0, 9])


def test_a_start_between_infinities_may_have_no_limit():
    solution = solve(deterministic([[0], [2], [1]], [[1], [-2], [0]], discount=1, initial=[0.5, 0.5, 0]))
    with pytest.raises(UndefinedValueError, match="from the start"):
        solution.start_value  # noqa: B018


def test_a_bias_that_rounding_decides_is_refused_but_the_gain_is_not():
    size = 100
    wells = [
        (2 * s + coin, 0, 2 * target + flip, chance * (0.25, 0.75)[flip], (0.1, 0.7)[coin])
        for s, coin, flip in np.ndindex(size, 2, 2)
        for up in [0.25 if s < size // 2 else 0.75]
        for target, chance in ((min(s + 1, size - 1), up), (max(s - 1, 0), 1 - up))
    ]
    solution = solve(listed(wells, average=True))
    assert solution.values == pytest.approx(0.55)
    with pytest.raises(ConvergenceError, match="not the bias"):
        solution.bias  # noqa: B018


def test_the_gain_at_the_top_of_a_ladder_that_takes_1e24_steps_to_climb():
    top = 80
    rungs = [outcome for s in range(top) for outcome in ((s, 0, s + 1, 0.5, 0), (s, 0, 0, 0.5, 0), (s, 1, 0, 1, 0))]
    solution = solve(listed([*rungs, (top, 0, top, 1, 1), (top, 1, 0, 1, 2)], average=True))
    assert solution.values == pytest.approx(1)
    assert not solution.policy.any()


def test_quitting_has_a_gain_of_exactly_zero():
    size, rng = 300, np.random.default_rng(0)
    costly = [(s, 0, t, 1 / 3, -rng.random()) for s in range(size) for t in rng.integers(size, size=3)]
    solution = solve(listed(costly + [(s, 1, s, 1, 0, True) for s in range(size)], average=True))
    assert not solution.values.any()


def test_a_bias_that_the_rounding_of_a_mixed_reward_decides_is_refused():
    transitions = [[[1, 1e-24], [1, 1e-24]], [[1e-19, 1], [1e-19, 1]]]
    evaluation = evaluate(MDP(transitions, [[1, 2], [1, 1]], average=True), [[1 - 1e-15, 1e-15], [1.0, 0.0]])
    assert evaluation.values == pytest.approx(1)
    with pytest.raises(ConvergenceError, match="not the bias"):
        evaluation.bias  # noqa: B018
