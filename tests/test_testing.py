import gymnasium
import numpy as np
import pytest

from mdpgym import MDP, InputError, model_of, solve
from mdpgym.problems.grid_presets import cliff
from mdpgym.testing import assert_near_optimal

BANDIT = MDP(np.ones((1, 3, 1)), [[10, 9.5, 0]], horizon=1, states=["here"], actions=["best", "good", "bad"])


def test_an_optimal_policy_passes_with_no_tolerance():
    assert assert_near_optimal("mdpgym/Economy-v0", lambda state: state, atol=0) == pytest.approx(-40.625)


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ({"atol": 0.5}, {"atol": 0.49}),
        ({"rtol": 0.05}, {"rtol": 0.049}),
        ({"min_score": 0.85}, {"min_score": 0.86}),
        ({"atol": 0.3, "rtol": 0.02, "min_score": 0.8}, {"atol": 1, "min_score": 0.9}),
        ({"atol": 1}, {}),
    ],
)
def test_each_tolerance_is_sharp(passing, failing):
    assert assert_near_optimal(BANDIT, ["good"], **passing) == 9.5
    with pytest.raises(AssertionError, match=r"earns 9\.5, against the optimum of 10.*action 'good' in state 'here'"):
        assert_near_optimal(BANDIT, ["good"], **failing)


def test_a_policy_that_never_finishes_fails():
    with pytest.raises(AssertionError, match="earns -inf"):
        assert_near_optimal(cliff(), np.zeros(38, dtype=int), rtol=1e6)
    with pytest.raises(AssertionError, match="never finishing"):
        assert_near_optimal("mdpgym/RandomWalk-v0", [1, 1, 1, 1, 0, 0, 0])


def test_a_policy_with_no_value_fails():
    swing = MDP([[[0, 1], [0, 0]], [[1, 0], [0, 0]]], [[1, 5], [-1, 0]], may_stop=True, discount=1, initial=0)
    with pytest.raises(AssertionError, match="no value"):
        assert_near_optimal(swing, [0, 0], atol=100)


def test_a_wrapped_gymnasium_environment_at_another_discount():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("CliffWalking-v1"))
    policy = solve(model_of(env, discount=0.99)).policy
    assert assert_near_optimal(env, policy, discount=0.99, atol=0) == pytest.approx(-12.2478977)


def test_demands_that_mean_nothing_are_refused():
    with pytest.raises(InputError, match="atol is nan"):
        assert_near_optimal(BANDIT, [0], atol=np.nan)
    with pytest.raises(InputError, match="no score"):
        assert_near_optimal("mdpgym/BusinessCycle-v0", [0, 0], min_score=0.5)
