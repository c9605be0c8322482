import itertools

import gymnasium
import numpy as np
import pytest
from support.hidden import masked_mdp, random_arrays

import mdpgym
from mdpgym import MDP, HistoryWrapper, InputError, memory_curve
from mdpgym.exact import memoryless
from mdpgym.exact.memoryless import best_memoryless
from mdpgym.models.view import View
from mdpgym.problems.lagged_economy import lagged_economy
from mdpgym.problems.parity import delayed_parity
from mdpgym.problems.second_order import three_symbols, two_symbols
from mdpgym.problems.t_maze import t_maze

OBJECTIVES = [{"discount": 0.8}, {"horizon": 3}, {"discount": 1}, {"average": True}]


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(memoryless, "_WORK", 1e8)


def aliased(seed, objective):
    moves, rewards, _, start = random_arrays(seed, 5, leak=0.5 * (objective == {"discount": 1}))
    return View(MDP(moves, rewards, initial=start, may_stop=True, **objective), np.array([0, 0, 1, 1, 1]), 2)


def earned(view, table):
    table = np.asarray(table, dtype=float)[:, view.shown]
    return mdpgym.evaluate(view.mdp, table if len(table) > 1 else table[0]).start_value


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(3))
def test_the_best_deterministic_policy_is_that_of_enumeration(seed, objective):
    view = aliased(seed, objective)
    for clocked in {False, "horizon" in objective}:
        plans = np.array(list(itertools.product(range(2), repeat=6 if clocked else 2)))
        truth = max(earned(view, np.eye(2)[plan.reshape(-1, 2)]) for plan in plans)
        best = best_memoryless(view, deterministic=True, clocked=clocked)
        assert (best.lower, best.upper, earned(view, best.policy)) == pytest.approx((truth,) * 3, abs=1e-6)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("seed", range(2))
def test_random_policies_stay_under_the_upper_bound(seed, objective):
    view, grid = aliased(seed, objective), np.linspace(0, 1, 6)
    sampled = max(earned(view, [[[p, 1 - p], [q, 1 - q]]]) for p in grid for q in grid)
    best = best_memoryless(view, clocked=False)
    assert sampled - 0.02 <= best.lower <= earned(view, best.policy) <= best.upper and sampled <= best.upper


def test_a_random_policy_can_beat_every_deterministic_one():
    # Two states look alike, and each is left by a different action (Singh, Jaakkola and Jordan, 1994).
    view = View(MDP([[[0, 1], [1, 0]], [[0, 1], [1, 0]]], [[1, -1], [-1, 1]], average=True), np.zeros(2, int), 1)
    assert best_memoryless(view, deterministic=True).upper == pytest.approx(-1)
    best = best_memoryless(view)
    assert best.lower == pytest.approx(0, abs=1e-9) and best.upper < 0.05


def test_the_rates_of_guessing_a_second_order_chain():
    curve = memory_curve(three_symbols(), [0, 1, 2])
    assert curve.exact.all() and curve.optimum_kind == "exact"
    np.testing.assert_allclose([curve.lower, curve.upper], np.array([[80, 123, 123]] * 2) / 203)
    np.testing.assert_allclose(memory_curve(two_symbols(), [0, 2]).upper, 39 / 64)


def test_delayed_parity_needs_its_whole_window():
    curve = memory_curve(delayed_parity(), [3, 1, 2])
    assert curve.orders == (1, 2, 3) and curve.exact.all()
    np.testing.assert_allclose(curve.upper, [5.5, 5.95, 10])
    assert curve.scores()[0, 1] == pytest.approx(0.1)
    env = HistoryWrapper(gymnasium.make("mdpgym/DelayedParity-v0"), 3, "stack")
    assert mdpgym.evaluate(env, lambda seen: int(seen[1] + seen[2]) % 2).start_value == pytest.approx(10)


def test_a_short_window_in_the_maze_gets_labelled_bounds_and_a_plot():
    curve = memory_curve(t_maze(), [1, 4])
    assert curve.exact.tolist() == [False, True] and "window 1: from" in repr(curve)
    assert 1.95 * 0.95**3 - 1e-9 <= curve.lower[0] < curve.upper[0] < 0.6 * curve.upper[1]
    assert curve.upper[1] == pytest.approx(4 * 0.95**3)
    labels = [text.get_text() for text in mdpgym.plot_memory_curve(curve).get_legend().get_texts()]
    assert labels[:4] == ["best return (exact)", "upper bound", "lower bound", "any memory: 3.429"]


def test_a_lag_is_undone_by_remembering_actions():
    without, with_actions = (memory_curve(lagged_economy(), [1], actions=flag) for flag in (False, True))
    assert with_actions.exact[0] and with_actions.upper[0] == pytest.approx(with_actions.optimum)
    assert without.lower[0] < with_actions.optimum - 1


def test_seeing_nothing_still_meets_forbidden_actions():
    mdp = masked_mdp(discount=0.8)
    curve = memory_curve(mdp, [0, 1])
    constants = [mdpgym.evaluate(mdp, np.full(4, action)).start_value for action in range(3)]
    assert max(constants) - 1e-6 <= curve.lower[0] <= curve.upper[0] <= curve.upper[1]
    assert curve.upper[1] == pytest.approx(mdpgym.solve(mdp).start_value)


@pytest.mark.parametrize(("orders", "message"), [(3, "list of window"), ([-1], "0 or more"), ([1, 40], "the limit is")])
def test_bad_orders(orders, message):
    with pytest.raises(InputError, match=message):
        memory_curve(delayed_parity(), orders)


def recalled_cue(penalty):
    """A cue, a step that tells which it was, and then a terminal state that pays 1 for naming it."""
    rewards = np.zeros((6, 3))
    rewards[4, 0], rewards[5, 1], rewards[:, 2] = 1, 1, penalty
    moves, start = np.eye(6, k=2)[:, None].repeat(3, axis=1), [0.5, 0.5, 0, 0, 0, 0]
    mdp = MDP(moves, rewards, discount=1, initial=start, terminal_reward="pay")
    return mdpgym.POMDP(mdp, np.eye(5)[[0, 1, 2, 3, 4, 4]])


def test_a_choice_in_a_terminal_state_needs_memory_too():
    curve = memory_curve(recalled_cue(0), [1, 2])
    assert curve.exact.all() and curve.lower == pytest.approx([0.5, 1]) and curve.upper == pytest.approx([0.5, 1])


def test_a_penalty_that_is_never_paid_does_not_make_a_window_exact():
    moves, rewards, _, start = random_arrays(1, 5, 3)
    rewards[:, 2] = -1e9
    curve = memory_curve(
        mdpgym.POMDP(MDP(moves, rewards, initial=start, horizon=3), np.eye(2)[[0, 0, 1, 1, 1]]), [0, 1]
    )
    assert (curve.upper - curve.lower)[curve.exact].max(initial=0) < 1e-5
    assert curve.upper[0] - curve.lower[0] < 1
