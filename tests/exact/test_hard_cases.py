"""Small models on which common solvers stop early, cycle or refuse."""

import json
from pathlib import Path

import numpy as np
import pytest

import mdpgym
from mdpgym.exact.solving import METHODS

CASES = json.loads((Path(__file__).parents[1] / "cases" / "mdp.json").read_text())


def build(case):
    objective = {
        "discounted": {"discount": case.get("discount")},
        "horizon": {"horizon": case.get("horizon")},
        "total": {"discount": 1},
        "average": {"average": True},
    }[case["criterion"]]
    return mdpgym.MDP(case["P"], case["R"], mask=case.get("mask"), may_stop=True, terminal_reward="pay", **objective)


def assert_close(result, expected):
    finite = np.isfinite(expected)
    assert np.array_equal(result.values[~finite], expected[~finite])
    assert np.abs(result.values[finite] - expected[finite]).max() <= result.error_bound
    assert result.error_bound <= 1.001e-9 * np.abs(expected[finite]).max()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_method_is_right_or_raises(case, method):
    mdp, expected = build(case), np.array([float(value) for value in case["expect"]["values"]])
    try:
        solution = mdpgym.solve(mdp, method)
    except (mdpgym.ConvergenceError, mdpgym.InputError):
        assert method != "auto"
        return
    assert solution.converged
    assert_close(solution, expected)
    assert_close(mdpgym.evaluate(mdp, solution.policy), expected)
    for state, used in enumerate(case["expect"]["used_by_some_optimal_policy"]):
        assert solution.optimal_actions[state, used].any()
        assert mdp.average or solution.optimal_actions[state, used].all()
