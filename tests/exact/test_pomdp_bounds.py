import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.hidden import best_by_enumeration, masked_mdp, pomdp_from, random_arrays

import mdpgym
from mdpgym import MDP, POMDP, InputError
from mdpgym.exact import pomdp as solving
from mdpgym.exact.pomdp import best_return
from mdpgym.problems.lagged_economy import lagged_economy
from mdpgym.problems.random_order import random_order_mdp
from mdpgym.problems.t_maze import t_maze
from mdpgym.problems.tiger import tiger
from mdpgym.wrappers.stack import blueprint_of

TIGER = 19.371368


def rounds(pomdp, most):
    solver = solving._point_based(pomdp)
    for _ in range(most):
        yield solver.lower, solver.upper
        if not solver.tighten():
            return


@given(st.integers(0, 10_000), st.integers(1, 4), st.sampled_from([1.0, 0.7]), st.sampled_from([0.0, 0.5]))
@settings(max_examples=20)
def test_with_a_horizon_every_round_encloses_the_enumerated_value(seed, horizon, discount, leak):
    arrays = random_arrays(seed, leak=leak)
    truth = best_by_enumeration(*arrays, horizon, discount)
    model = pomdp_from(*arrays, horizon=horizon, discount=discount)
    lower, upper = np.array(list(rounds(model, 30))).T
    assert (lower <= truth).all() and (truth <= upper).all() and upper[-1] - lower[-1] < 1e-9


@given(st.integers(0, 10_000), st.sampled_from([0.0, 0.5]))
@settings(max_examples=10)
def test_with_a_discount_the_bounds_tighten_round_the_enumerated_value(seed, leak):
    arrays = random_arrays(seed, leak=leak)
    near, tail = best_by_enumeration(*arrays, 6, 0.2), 0.2**6 * np.abs(arrays[1]).max() / 0.8
    lower, upper = np.array(list(rounds(pomdp_from(*arrays, discount=0.2), 10))).T
    assert (np.diff(lower) >= 0).all() and (np.diff(upper) <= 0).all()
    assert near - tail - 1e-3 <= lower[-1] <= near + tail and near - tail <= upper[-1] <= near + tail + 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_the_two_upper_bounds_stay_above_the_lower_one(seed, monkeypatch):
    monkeypatch.setattr(solving, "_UNFOLDING_WORK", 20_000)
    model = pomdp_from(*random_arrays(seed, 5, 3, 3, leak=0.1 * seed), discount=0.9)
    *_, (lower, upper) = rounds(model, 12)
    assert lower <= upper <= lower + 0.1 and lower <= sum(solving._by_beliefs(model, solving._hidden(model))[:2])


@pytest.mark.parametrize("seed", range(4))
def test_beliefs_that_are_unfolded_far_enough_give_the_enumerated_value(seed, monkeypatch):
    arrays = random_arrays(seed, leak=0.3)
    model, truth = pomdp_from(*arrays, horizon=4), best_by_enumeration(*arrays, 4)
    values = []
    for work in (0, 5_000, 20_000):
        monkeypatch.setattr(solving, "_UNFOLDING_WORK", work)
        values.append(solving._by_beliefs(model, solving._hidden(model))[0])
    assert min(values) >= truth - 1e-12 and values[-1] == pytest.approx(truth)


def test_tiger():
    bounds = mdpgym.solve(tiger(), tol=1e-6)
    assert bounds.converged and bounds.lower - 5e-7 <= TIGER <= bounds.upper + 5e-7 <= bounds.lower + 2e-6
    assert [bounds.action([left, 1 - left]) for left in (0.02, 0.15, 0.5, 0.85, 0.98)] == [1, 0, 0, 0, 2]
    short = mdpgym.solve(tiger().replace(discount=1, horizon=3), tol=1e-9)
    assert short.start_value == pytest.approx(2.72)
    assert (short.action([0.95, 0.05], 0), short.action([0.95, 0.05], 2)) == (0, 2)


def test_running_out_of_time_leaves_sound_bounds():
    model = pomdp_from(*random_arrays(0, 8, 3, 3), discount=0.95)
    early, later = mdpgym.solve(model, tol=1e-12, time_limit=1e-6), mdpgym.solve(model, tol=1e-12, time_limit=0.5)
    assert not early.converged and "not converged" in repr(early)
    assert early.lower <= later.lower <= later.upper <= early.upper


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 5}, {"discount": 1}])
def test_a_clear_channel_gives_the_value_of_the_mdp_with_its_masks(objective):
    mdp = masked_mdp(**objective)
    bounds, value = mdpgym.solve(POMDP(mdp, np.eye(4)), tol=1e-7), mdpgym.solve(mdp).start_value
    assert bounds.converged and bounds.start_value == pytest.approx(value, abs=1e-7)
    assert bounds.action(0) == np.atleast_2d(mdpgym.solve(mdp).policy)[0, 0]


@pytest.mark.parametrize(
    ("objective", "value"),
    [({"discount": 0.95}, 4 * 0.95**3), ({"discount": 1}, 4), ({"horizon": 3}, 0), ({"average": True}, 0)],
)
def test_the_best_return_is_exact_where_the_state_can_be_tracked(objective, value):
    found, error, kind = best_return(t_maze().replace(**objective).view())
    assert kind == "exact" and abs(found - value) <= error + 1e-12 < 1e-7


def test_a_hidden_first_history_costs_something_and_is_still_exact():
    model = random_order_mdp().replace(initial=None)
    found, error, kind = best_return(model.view())
    *_, (lower, upper) = rounds(model.to_pomdp(), 30)
    assert kind == "exact" and lower - error <= found <= upper + error < lower + 1e-6
    assert found < mdpgym.solve(model.lift()).start_value - 1e-3


def test_a_delay_is_the_lagged_economy():
    delayed = blueprint_of(mdpgym.ActionDelay(gymnasium.make("mdpgym/Economy-v0"), 2, waiting=1))
    assert best_return(delayed.view) == best_return(lagged_economy(2).view())
    assert best_return(delayed.view)[2] == "exact" and lagged_economy(2).states[0] == (
        "inflation",
        "tighten",
        "tighten",
    )


def test_a_window_does_not_change_the_best_return():
    view = blueprint_of(mdpgym.HistoryWrapper(mdpgym.make_env(tiger()), 3)).view
    value, error, kind = best_return(view)
    assert kind == "exact" and abs(value - TIGER) <= error + 5e-7 and best_return(view) == (value, error, kind)


def test_what_cannot_be_closed_is_labelled_a_bound(monkeypatch):
    monkeypatch.setattr(solving, "_POINT_WORK", 3e7)
    model = pomdp_from(*random_arrays(0, 8, 3, 3), discount=0.95)
    value, _, kind = best_return(model.view())
    assert kind == "upper_bound" and list(rounds(model, 8))[-1][0] <= value < mdpgym.solve(model.mdp).start_value


def test_the_average_reward_of_tiger_is_bounded_closely():
    # Opening once one side leads by k is a gambler's ruin, and k = 3 is best.
    def gain(k, ratio=0.15 / 0.85):
        right = 1 / (1 + ratio**k)
        listens = k * (2 * right - 1) / 0.7
        return (10 * right - 100 * (1 - right) - listens) / (listens + 1)

    model = tiger().replace(average=True)
    value, error, kind = best_return(model.view())
    assert kind == "upper_bound" and -error <= value - max(map(gain, range(1, 9))) < 1e-6
    with pytest.raises(InputError, match="discount below 1 or a horizon"):
        mdpgym.solve(model)


def test_a_cost_that_never_ends_is_exactly_infinite():
    moves, rewards, channel, start = random_arrays(0)
    bounds = mdpgym.solve(pomdp_from(moves, -1 - np.abs(rewards), channel, start, discount=1))
    assert bounds.converged and (bounds.lower, bounds.upper, bounds.error_bound) == (-np.inf, -np.inf, 0)


def test_few_beliefs_close_the_bounds_where_points_are_slow(monkeypatch):
    monkeypatch.setattr(solving, "_POINT_WORK", 0)
    model = random_order_mdp(discount=0.99999).replace(initial=None).to_pomdp()
    bounds = mdpgym.solve(model, tol=0.01, time_limit=20)
    assert bounds.converged and bounds.start_value == pytest.approx(best_return(model.view())[0])


def test_a_fair_gamble_for_ever_is_worth_nothing():
    mdp = MDP(np.eye(3)[:, None], [0.1, 0.2, -0.3], discount=1)
    assert best_return(POMDP(mdp, np.ones((3, 1))).view())[::2] == (0, "exact")


@pytest.mark.parametrize("options", [{"tol": 0}, {"time_limit": -1}, {"tol": "small"}])
def test_bad_options(options):
    with pytest.raises(InputError, match="positive number"):
        mdpgym.solve(tiger(), **options)


def test_a_penalty_that_is_never_paid_does_not_make_wide_bounds_exact(monkeypatch):
    monkeypatch.setattr(solving, "_POINT_WORK", 2e7)
    stay, reset = np.eye(2), np.full((2, 2), 0.5)
    mdp = MDP(
        [stay, reset, reset, stay], [[-1, -100, 10, -1e9], [-1, 10, -100, -1e9]], discount=0.95, action_first=True
    )
    pomdp = POMDP(mdp, [[[0.85, 0.15], [0.15, 0.85]], reset, reset, reset])
    value, _, kind = best_return(pomdp.view())
    assert kind == "upper_bound" and value >= TIGER


def test_the_action_of_a_plan_is_allowed():
    moves, rewards, channel, start = random_arrays(0, n_actions=2)
    mdp = MDP(moves, rewards, initial=start, mask=[[0, 1]] * 3, discount=0.5)
    assert mdpgym.solve(POMDP(mdp, channel)).action(start) == 1
