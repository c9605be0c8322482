"""Every objective and method against rational arithmetic."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import enumeration as exact
from support.enumeration import assert_within, small_model

import mdpgym
from mdpgym.exact.solving import METHODS

SEEDS = st.integers(0, 2**32)


def by_method(mdp, seed):
    """The default's solution, and then that of another method unless it declines."""
    yield mdpgym.solve(mdp)
    start = np.random.default_rng(seed).normal(size=mdp.n_states) * 10 if seed % 3 == 0 else None
    try:
        yield mdpgym.solve(mdp, METHODS[1 + seed % 4], initial_values=start)
    except mdpgym.ConvergenceError:
        assert mdp.objective.kind != "discounted" or mdp.discount > 0.99


def random_table(model, seed):
    """In quarters, on allowed actions."""
    rng = np.random.default_rng(seed)
    return np.array([rng.multinomial(4, allowed / allowed.sum()) / 4 for allowed in model.mask])


def check_discounted(seed):
    model, discount = small_model(seed), [0.0, 0.5, 0.9, 0.99, 1 - 2.0**-30][seed % 5]
    mdp = model.mdp(discount=discount)
    optimum = exact.best(exact.discounted(*model.chain(table), discount) for table in model.policies())
    for solution in by_method(mdp, seed):
        assert_within(solution.values, optimum, solution.error_bound)
        earned = exact.discounted(*model.chain(model.one_hot(solution.policy)), discount)
        assert_within(solution.values, earned, solution.error_bound)
    early = mdpgym.solve(mdp, METHODS[1 + seed % 3], max_iterations=1 + seed % 4)
    assert_within(early.values, optimum, early.error_bound)
    table = random_table(model, seed)
    evaluation = mdpgym.evaluate(mdp, table)
    assert_within(evaluation.values, exact.discounted(*model.chain(table), discount), evaluation.error_bound)


def check_horizon(seed):
    model, horizon, discount = small_model(seed), 1 + seed % 7, [1.0, 0.9][seed % 2]
    mdp = model.mdp(horizon=horizon, discount=discount)
    solution = mdpgym.solve(mdp)
    assert_within(solution.values, exact.over_horizon(model, [None] * horizon, discount), solution.error_bound)
    earned = exact.over_horizon(model, [model.one_hot(actions) for actions in solution.policy], discount)
    assert_within(solution.values, earned, solution.error_bound)
    tables = [random_table(model, seed + time) for time in range(horizon)]
    evaluation = mdpgym.evaluate(mdp, np.array(tables))
    assert_within(evaluation.values, exact.over_horizon(model, tables, discount), evaluation.error_bound)


def check_total(seed):
    model = small_model(seed)
    mdp = model.mdp(discount=1)
    chains = [model.chain(table) for table in model.policies()]
    totals = [exact.total(*chain) for chain in chains]
    optimum = exact.best(totals)
    try:
        for solution in by_method(mdp, seed):
            assert_within(solution.values, optimum, solution.error_bound)
            chain = model.chain(model.one_hot(solution.policy))
            assert_within(solution.values, exact.total(*chain), solution.error_bound)
            assert not exact.swings(*chain)
            assert np.allclose(solution.q.max(axis=1), solution.values, rtol=0, atol=1e-7)
    except mdpgym.UndefinedValueError:
        assert any(exact.swings(*chain) for chain, total in zip(chains, totals, strict=True) if total == optimum)
    table = random_table(model, seed)
    try:
        evaluation = mdpgym.evaluate(mdp, table)
    except mdpgym.UndefinedValueError:
        assert exact.swings(*model.chain(table))
    else:
        assert not exact.swings(*model.chain(table))
        assert_within(evaluation.values, exact.total(*model.chain(table)), evaluation.error_bound)


def check_average(seed):
    model = small_model(seed)
    mdp = model.mdp(average=True)
    optimum = exact.best(exact.gain_and_bias(*model.chain(table))[0] for table in model.policies())
    for solution in by_method(mdp, seed):
        assert_within(solution.values, optimum, solution.error_bound)
        gain, bias = exact.gain_and_bias(*model.chain(model.one_hot(solution.policy)))
        assert_within(solution.values, gain, solution.error_bound)
        assert_within(solution.bias, bias, 1e-6)
        assert np.allclose(solution.q.max(axis=1), solution.bias, rtol=0, atol=1e-6)
    table = random_table(model, seed)
    evaluation = mdpgym.evaluate(mdp, table)
    gain, bias = exact.gain_and_bias(*model.chain(table))
    assert_within(evaluation.values, gain, evaluation.error_bound)
    assert_within(evaluation.bias, bias, 1e-9)


CHECKS = [check_discounted, check_horizon, check_total, check_average]


@pytest.mark.parametrize("check", CHECKS)
@settings(max_examples=150)
@given(seed=SEEDS)
def test_bounds_hold_and_policies_earn_them(check, seed):
    check(seed)


@pytest.mark.slow
@pytest.mark.parametrize("check", CHECKS)
def test_thousands_of_models(check):
    for seed in range(3_000):
        check(seed)
