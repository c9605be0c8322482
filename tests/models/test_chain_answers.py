"""Chains against worked examples, closed forms and rational arithmetic."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from support.chains import ExactChain, awkward_chain, birth_death, grid, random_successors, shuffled, two_wells

from mdpgym.models.chain import MarkovChain
from solvers.errors import ConvergenceError
from solvers.linear import plan_elimination

CASES = json.loads((Path(__file__).parents[1] / "cases" / "chain.json").read_text())
INF = math.inf


def close(actual, expected, rtol=1e-13):
    expected = np.array(expected, dtype=float)
    assert np.shape(actual) == expected.shape
    assert_allclose(actual, expected, rtol=rtol, equal_nan=False)


@pytest.mark.parametrize("form", [np.array, sp.coo_array])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_cases(case, form):
    chain, expect = MarkovChain(form(case["P"]), may_stop=True), case["expect"]
    close(chain.stationary_distributions(), np.reshape(expect["stationary"], (-1, chain.n_states)))
    assert chain.recurrent_classes() == expect["recurrent_classes"]
    assert chain.transient_states() == expect["transient"]
    if "period" in expect:
        assert chain.period() == expect["period"]
    if "expected_visits" in expect:
        close(chain.expected_visits(), expect["expected_visits"])


def test_the_ergodic_example():
    chain = MarkovChain([[0.6, 0.4, 0], [0.3, 0.2, 0.5], [0, 0.6, 0.4]])
    close(chain.stationary_distribution(), np.array([9, 12, 10]) / 31)
    close(chain.return_times(), 31 / np.array([9, 12, 10]))
    assert np.isinf(chain.expected_visits()).all()
    assert chain.is_ergodic() and chain.is_irreducible() and chain.is_reversible()


def test_the_transient_example():
    chain = MarkovChain([[0.6, 0.4, 0], [0, 0.8, 0.2], [0, 0.4, 0.6]])
    assert chain.transient_states() == [0]
    close(chain.stationary_distribution(), [0, 2 / 3, 1 / 3])
    close(chain.spectral_gap(), 0.4)
    assert not chain.is_ergodic()


def test_the_leaky_example():
    chain = MarkovChain([[0.6, 0.4, 0], [0.2, 0.6, 0.2], [0, 0, 0]])
    close(chain.expected_visits(), [[5, 5, 1], [2.5, 5, 1], [0, 0, 1]])
    close(chain.hitting_times(2), [10, 7.5, 0])
    close(chain.absorption_times(), [10, 7.5, 0])
    assert (chain.terminal_states(), chain.absorbing_states()) == ([2], [])
    with pytest.raises(ValueError, match=r"no stationary distribution.*state 2"):
        chain.stationary_distribution()


def test_the_business_cycle():
    chain = MarkovChain([[0.95, 0.05], [0.8, 0.2]], states=["inflation", "deflation"])
    close(chain.stationary_distribution(), [16 / 17, 1 / 17])
    close(chain.matrix(2), [[0.9425, 0.0575], [0.92, 0.08]])
    close(chain.first_passage_times(), [[0, 20], [1.25, 0]])
    close(chain.probability(["inflation", "deflation", "deflation"]), 0.5 * 0.05 * 0.2)
    close(chain.spectral_gap(), 0.85)
    close(chain.matrix(10**18), [[16 / 17, 1 / 17]] * 2)
    close(chain.entropy_rate(), (16 * 0.28639695711595625 + 0.7219280948873623) / 17)


def test_the_entropy_example():
    rows = [[0, 0.5, 0.5, 0, 0], [0, 0, 0, 0.5, 0.5], [0, 0, 0, 0, 1], [0] * 5, [0] * 5]
    chain = MarkovChain(rows, initial="i", states="ijklm")
    close(chain.entropy(2), 0.811278, rtol=1e-6)
    close(chain.entropy(1, start="j"), 1)
    assert chain.entropy(0) == chain.entropy(3) == 0
    assert chain.accessible_states("k") == ["k", "m"]
    close(chain.absorption_probabilities()[0], [0.25, 0.75])


def test_stopping_is_an_outcome_with_entropy():
    close(MarkovChain([[0.5]], may_stop=True).entropy(2), 0.811278, rtol=1e-6)


def check_against_rational_arithmetic(seed):
    matrix = awkward_chain(seed)
    chain, exact, size = MarkovChain(matrix, initial=0, may_stop=True), ExactChain(matrix), len(matrix)
    assert chain.communicating_classes() == list(map(list, exact.classes))
    assert (chain.recurrent_classes(), chain.transient_states()) == (exact.recurrent, exact.transient)
    assert chain.periods() == [exact.period(members[0]) for members in exact.recurrent]
    assert chain.absorbing_states() == np.flatnonzero(matrix.diagonal() == 1).tolist()

    stationary = np.reshape([exact.stationary(members) for members in exact.recurrent], (-1, size))
    close(chain.stationary_distributions(), stationary)
    flows = stationary.sum(axis=0)[:, None] * exact.p
    balanced = np.allclose(flows.astype(float), flows.T.astype(float), rtol=1e-11, atol=0)
    assert chain.is_reversible() == (balanced and not exact.transient)

    ends = exact.recurrent + [[state] for state in chain.terminal_states()]
    absorption = np.reshape([exact.hitting_probabilities(end) for end in ends], (-1, size)).T
    close(chain.absorption_probabilities(), absorption)
    close(chain.long_run_distribution(), absorption[0, : len(stationary)] @ stationary)
    close(chain.expected_visits(), exact.visits())
    close(chain.expected_visits(start=0), exact.visits()[0])
    close(chain.first_passage_times().T, [exact.hitting_times([target]) for target in range(size)])
    targets = list(range(seed % 3, size, 3))
    close(chain.hitting_probabilities(targets), exact.hitting_probabilities(targets))
    close(chain.hitting_times(targets), exact.hitting_times(targets))

    steps = seed % 7
    powers = [np.linalg.matrix_power(exact.p, step) for step in range(steps + 1)]
    close(chain.matrix(steps), powers[-1])
    close(chain.distribution(steps), powers[-1][0])
    close(chain.expected_visits(steps), sum(powers))
    close(chain.expected_visits(steps, start=0), sum(powers)[0])


def test_awkward_chains_agree_with_rational_arithmetic():
    for seed in range(200):
        check_against_rational_arithmetic(seed)


@pytest.mark.slow
def test_thousands_of_awkward_chains_agree_with_rational_arithmetic():
    for seed in range(200, 3000):
        check_against_rational_arithmetic(seed)


def test_chapman_kolmogorov_holds():
    chain = MarkovChain(0.99 * random_successors(30, 3), may_stop=True)
    close(chain.matrix(100), chain.matrix(37) @ chain.matrix(63))
    close(chain.distribution(100), chain.initial @ np.linalg.matrix_power(chain.matrix(), 100))


def test_a_dense_stationary_distribution_agrees_with_the_textbook_formula():
    matrix = np.random.default_rng(0).dirichlet(np.full(250, 0.05), 250)
    close(MarkovChain(matrix).stationary_distribution(), np.linalg.inv(np.eye(250) + 1 - matrix).sum(axis=0), rtol=1e-9)


def test_a_drift_may_span_more_than_the_range_of_floats():
    chain = MarkovChain(birth_death([0.5] * 4999, [0.25] * 4999))
    assert_allclose(chain.stationary_distribution(), 0.5 ** np.arange(5000, 0, -1), rtol=1e-13, atol=1e-300)


def test_a_misleading_local_peak_does_not_hide_the_true_one():
    up, down = np.full(2999, 0.5), np.full(2999, 0.25)
    up[0] = 0.001
    close(MarkovChain(birth_death(up, down)).stationary_distribution()[-3:], [0.125, 0.25, 0.5])


def test_wells_too_deep_for_floats_share_their_weight_exactly():
    stationary = MarkovChain(two_wells(6001)).stationary_distribution()
    close(stationary[[0, 1, -2, -1]], [0.25, 0.125, 0.125, 0.25])


def test_gamblers_ruin_has_its_closed_form():
    matrix = birth_death([0] + [0.4] * 299, [0.6] * 299 + [0])
    chain, stake = MarkovChain(matrix), np.arange(301)
    wins = (1.5**stake - 1) / (1.5**300 - 1)
    close(chain.hitting_probabilities(300), wins, rtol=1e-12)
    close(chain.absorption_probabilities()[:, 1], wins, rtol=1e-12)
    close(chain.absorption_times(), (stake - 300 * wins) / 0.2, rtol=1e-12)


def test_absorption_is_right_when_it_takes_longer_than_floats_can_count():
    left = np.arange(3000) < 1500
    up, down = np.where(left, 0.5, 0.25), np.where(left, 0.25, 0.5)
    up[0] = down[-1] = 0
    chain = MarkovChain(birth_death(up, down), initial=1500)
    close(chain.long_run_distribution()[[0, -1]], [0.5, 0.5], rtol=1e-12)
    assert chain.absorption_times()[1500] == INF


def test_first_passage_times_overflow_only_against_the_drift():
    times = MarkovChain(birth_death([0.5] * 39, [1e-12] * 39)).first_passage_times()
    close(times[0], 2 * np.arange(40), rtol=1e-10)
    assert times[39, 0] == INF
    close(times[39, 38], 1e12)


def test_first_passage_times_on_a_cycle_have_their_closed_form():
    step = np.roll(np.eye(60), 1, axis=1)
    apart = np.abs(np.arange(60)[:, None] - np.arange(60))
    close(MarkovChain((step + step.T) / 2).first_passage_times(), apart * (60 - apart))


def test_a_quickly_mixing_chain_is_solved_to_its_promise():
    matrix = random_successors(12_000, 5)
    chain = MarkovChain(sp.block_diag([matrix, [[0.5, 0.5], [0.25, 0.75]]]))
    large, small = chain.stationary_distributions()
    assert np.abs(large[:-2] - MarkovChain(matrix).distribution(200)).sum() < 1e-9
    close(small[-2:], [1 / 3, 2 / 3])
    state = large.argmax()
    close(1 + matrix[[state]] @ chain.hitting_times(state)[:-2], [1 / large[state]], rtol=1e-8)


@pytest.mark.slow
def test_weakly_joined_expanders_are_eliminated_after_all():
    half = random_successors(4000, 12)
    matrix = sp.block_diag([half, half], format="lil")
    matrix[0, 4000], matrix[4000, 0] = 1e-18, 3e-18
    assert plan_elimination(matrix.tocsr()).work == INF
    close(MarkovChain(matrix).stationary_distribution()[:4000].sum(), 0.75)


@pytest.mark.parametrize("link", [0.3, 1e-5, 1e-9, 1e-14, 1e-200])
def test_two_states_have_closed_forms_however_weak_their_link(link):
    chain = MarkovChain([[1 - link, link], [2 * link, 1 - 2 * link]])
    close(chain.spectral_gap(), 3 * link, rtol=1e-6)
    close(float(chain.mixing_time()), np.ceil(math.log(3 / 8) / math.log1p(-3 * link)), rtol=1e-12)
    flip = MarkovChain([[link, 1 - link], [1, 0]])
    close(flip.spectral_gap(), 1 - (1 - link) if link > 1e-3 else link, rtol=1e-6)


def test_the_mixing_time_is_the_first_step_within_the_distance():
    for seed in range(20):
        matrix = (random_successors(12, 2, seed).toarray() + np.roll(np.eye(12), 1, axis=1) + 4 * np.eye(12)) / 6
        chain = MarkovChain(matrix)
        steps = chain.mixing_time(0.01)
        before, after = (
            np.linalg.matrix_power(matrix, t) - chain.stationary_distribution() for t in (steps - 1, steps)
        )
        assert np.abs(before).sum(axis=1).max() / 2 > 0.01 >= np.abs(after).sum(axis=1).max() / 2
        close(chain.spectral_gap(), 1 - np.sort(np.abs(np.linalg.eigvals(matrix)))[-2], rtol=1e-9)


def test_a_periodic_chain_never_mixes():
    chain = MarkovChain([[0, 1], [1, 0]])
    assert (chain.mixing_time(), chain.spectral_gap(), chain.is_ergodic()) == (INF, 0, False)


@pytest.mark.parametrize(("size", "up", "down"), [(20_000, 0.25, 0.25), (600, 0.2, 0.3), (400, 0.01, 0.4)])
def test_the_gap_of_a_birth_death_chain_has_its_closed_form(size, up, down):
    chain = MarkovChain(shuffled(birth_death([up] * (size - 1), [down] * (size - 1))))
    expected = (up**0.5 - down**0.5) ** 2 + 4 * (up * down) ** 0.5 * math.sin(math.pi / size / 2) ** 2
    close(chain.spectral_gap(), expected, rtol=1e-6)


def test_the_gap_of_a_hypercube_is_found_by_iteration():
    close(MarkovChain(grid(2, 0.25, 0.25, dimensions=14)).spectral_gap(), 0.5 / 14, rtol=1e-6)


def test_the_gap_of_a_slow_cycle_keeps_its_digits():
    chain = MarkovChain(np.eye(5) + 1e-20 * np.roll(np.eye(5), 1, axis=1))
    close(chain.spectral_gap(), 1e-20 * (1 - math.cos(2 * math.pi / 5)), rtol=1e-6)
    assert not chain.is_reversible()


def test_the_gap_of_a_nearly_periodic_chain_keeps_its_digits():
    chain = MarkovChain(np.roll(np.eye(3), 1, axis=1) + 1e-18 * np.eye(3))
    close(chain.spectral_gap(), 1.5e-18, rtol=1e-6)


def test_a_gap_that_rounding_would_spoil_is_refused():
    # The last six coin tosses: every other eigenvalue is 0, but rounding moves them by a sixth root.
    history = np.arange(64)
    matrix = 0.3 * np.eye(64)[history // 2] + 0.7 * np.eye(64)[32 + history // 2]
    with pytest.raises(ConvergenceError, match="rounding"):
        MarkovChain(matrix).spectral_gap()


def test_the_entropy_rate_keeps_the_term_of_a_probability_that_rounds_to_one():
    close(MarkovChain([[1, 1e-20], [1e-20, 1]]).entropy_rate(), 1e-20 * (1 + 20 * math.log(10)) / math.log(2))


@pytest.mark.slow
@pytest.mark.parametrize("family", ["drift", "wells", "grid", "random"])
def test_a_million_states(family):
    size = 1_000_000
    matrix, ends = {
        "drift": lambda: (birth_death([0.6] * (size - 1), [0.3] * (size - 1)), [0, 0.5]),
        "wells": lambda: (two_wells(size + 1), [0.25, 0.25]),
        "grid": lambda: (grid(1000), [1e-6, 1e-6]),
        "random": lambda: (random_successors(size, 5), None),
    }[family]()
    chain = MarkovChain(matrix)
    stationary = chain.stationary_distribution()
    assert len(chain.recurrent_classes()) == 1
    assert np.abs(stationary @ matrix - stationary).sum() < 1e-14
    close(stationary[[0, -1]], ends or chain.distribution(100)[[0, -1]], rtol=1e-10)
