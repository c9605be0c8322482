import math

import gymnasium
import numpy as np
import pytest

import mdpgym


def test_a_good_score_is_not_enough_to_be_solved():
    scorer = mdpgym.scorer_for("CliffWalking-v1")
    assert scorer.optimum == pytest.approx(-13)
    assert scorer.score(-3_281) == pytest.approx(0.95, abs=1e-3)
    assert [scorer.solved(value) for value in (-3_281, -15, -13.6, -13)] == [False, False, True, True]
    stuck = scorer.checkpoint(lambda state: 3)
    assert (stuck["value"], stuck["gap"], stuck["solved"]) == (-math.inf, math.inf, False)


def test_the_score_is_blank_where_the_uniform_policy_is_optimal_or_worth_minus_infinity():
    trap = mdpgym.MDP([[[0, 0], [0, 1]], [[0, 1], [0, 1]]], [[5, 0], [-1, -1]], may_stop=True, initial=0)
    scorer = mdpgym.scorer_for(trap)
    assert scorer.uniform == -math.inf
    assert math.isnan(scorer.score(5))
    assert [scorer.solved(value) for value in (5, 4.8, 4.7, -math.inf, math.nan)] == [True, True, False, False, False]
    indifferent = mdpgym.scorer_for(mdpgym.MDP(np.ones((1, 3, 1)), [0.1], discount=0.9))
    figures = indifferent.checkpoint(lambda state: 1)
    assert math.isnan(figures["score"])
    assert figures["solved"]


def test_a_policy_with_no_limit_is_recorded_as_undefined():
    cycle = mdpgym.MDP([[[0, 1], [0, 0]], [[1, 0], [0, 0]]], [[1, 3], [-1, 0]], may_stop=True)
    figures = mdpgym.scorer_for(cycle).checkpoint(lambda state: 0)
    assert math.isnan(figures["value"])
    assert "no limit" in figures["note"]


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"horizon": 3}, {"average": True}])
def test_regret_of_expected_visits_is_the_gap(objective):
    mdp = mdpgym.model_of("mdpgym/Economy-v0").replace(**({"discount": None} | objective))
    scorer, policy = mdpgym.scorer_for(mdp), [1, 0, 1]
    moves = mdp.chain(policy).matrix()
    if mdp.average:
        visits = [mdp.chain(policy).stationary_distribution()]
    elif mdp.horizon:
        visits = [mdp.initial @ np.linalg.matrix_power(moves, time) for time in range(3)]
    else:
        visits = [mdp.initial @ np.linalg.inv(np.eye(3) - 0.9 * moves)]
    tally = scorer.new_tally()
    tally[:, range(3), policy] = np.round(1e9 * np.array(visits))
    assert scorer.regret(tally) / 1e9 == pytest.approx(scorer.gap(scorer.value(policy).value))


def test_regret_is_blank_where_the_gain_varies_or_the_state_is_hidden():
    assert mdpgym.scorer_for(mdpgym.MDP(np.eye(2)[:, None, :], [0, 1], average=True)).new_tally() is None
    assert mdpgym.scorer_for("mdpgym/Tiger-v0").new_tally() is None


@pytest.mark.parametrize("order", [0, 2])
def test_another_discount_keeps_the_problem_behind_an_environment(order):
    def tiger(**parameters):
        env = gymnasium.make("mdpgym/Tiger-v0", **parameters)
        return mdpgym.HistoryWrapper(env, order) if order else env

    replaced, built = mdpgym.model_of(tiger(), discount=0.5), mdpgym.model_of(tiger(discount=0.5))
    assert (replaced.states, replaced.observations) == (built.states, built.observations)
    assert replaced.mdp.fingerprint() == built.mdp.fingerprint()
    replaced, built = mdpgym.scorer_for(tiger(), 0.5), mdpgym.scorer_for(tiger(discount=0.5))
    assert (replaced.optimum, replaced.optimum_kind) == (built.optimum, built.optimum_kind)
