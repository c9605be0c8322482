from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mdpgym.experiments.statistics import chance_of_beating, interquartile_mean, share_reaching

RUNS = st.lists(st.integers(-5, 5), min_size=1, max_size=9).map(lambda values: np.array(values, dtype=float))


@settings(max_examples=40)
@given(st.lists(RUNS, min_size=1, max_size=3))
def test_interquartile_mean_is_scipys_trimmed_mean_in_any_order(strata):
    result = interquartile_mean(strata)
    assert result.estimate == pytest.approx(stats.trim_mean(np.concatenate(strata), 0.25))
    assert np.isnan(result.low) == (min(map(len, strata)) == 1)
    np.testing.assert_array_equal(result, interquartile_mean([stratum[::-1] for stratum in strata]))


@pytest.mark.parametrize("centres", [[0], [0, 3, 10]])
def test_interval_agrees_with_scipys_bootstrap(centres):
    random = np.random.default_rng(1)
    strata = [random.normal(centre, size=20) for centre in centres]

    def statistic(*samples, axis):
        return stats.trim_mean(np.concatenate(samples, axis=axis), 0.25, axis=axis)

    expected = stats.bootstrap(strata, statistic, method="percentile", rng=random).confidence_interval
    assert interquartile_mean(strata)[1:] == pytest.approx(expected, abs=0.06 * (expected.high - expected.low))


def test_differences_between_environments_do_not_widen_the_interval():
    assert interquartile_mean([np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)


def test_infinite_runs_rank_lowest_and_undefined_runs_are_left_out():
    assert interquartile_mean([np.array([-np.inf, 1, 3, 9, np.nan])]) == (2, -np.inf, 9)
    assert interquartile_mean([np.array([-np.inf, 1, 3])]).estimate == -np.inf
    assert np.isnan(interquartile_mean([np.array([np.nan])])).all()
    assert np.isnan(interquartile_mean([np.array([-np.inf, np.inf])]).estimate)


@settings(max_examples=25)
@given(st.lists(st.tuples(RUNS, RUNS), min_size=1, max_size=3))
def test_chance_of_beating_counts_pairs(runs):
    expected = np.mean([np.mean([(x > y) + (x == y) / 2 for x, y in product(*pair)]) for pair in runs])
    assert chance_of_beating(runs).estimate[[0, 1], [1, 0]] == pytest.approx([expected, 1 - expected])


def test_chance_interval_agrees_with_scipys_bootstrap():
    random = np.random.default_rng(2)
    x, y = random.normal(0.5, size=25), random.normal(size=30)

    def statistic(x, y):
        return (x[:, None] > y).mean()

    expected = stats.bootstrap((x, y), statistic, method="percentile", n_resamples=4000, rng=random)
    result = chance_of_beating([(x, y)])
    assert (result.low[0, 1], result.high[0, 1]) == pytest.approx(expected.confidence_interval, abs=0.02)


def test_rounding_and_equal_infinities_are_ties():
    for x, y in [(0.1 + 0.2, 0.3), (-np.inf, -np.inf)]:
        assert chance_of_beating([(np.array([x]), np.array([y]))]).estimate[0, 1] == 0.5


def test_one_agents_single_run_blanks_only_its_own_intervals():
    low = chance_of_beating([(np.arange(3.0), np.arange(4.0), np.ones(1))]).low
    assert np.isnan(low[0, 2]) and not np.isnan(low[0, 1])


def test_profile_weighs_environments_alike_and_counts_optimal_runs():
    result = share_reaching([np.array([1 - 1e-15, 1.0]), np.array([-np.inf, 0, 0.5, 0.5])], np.array([0, 0.5, 1]))
    assert result.estimate.tolist() == [0.875, 0.75, 0.5]
    assert (result.low[1:].tolist(), result.high[1:].tolist()) == ([0.5, 0.5], [1, 0.5])
