import numpy as np
import pandas as pd
import pytest
from support.results_tables import results_table

from mdpgym.errors import InputError
from mdpgym.experiments.summary import (
    leaderboard,
    learning_curves,
    performance_profile,
    probability_of_improvement,
    summarize,
)


def test_summary_uses_the_last_checkpoint_and_keeps_the_order():
    results = results_table({("z", "b"): [[0, 0.2], [0, 0.4], [0, 0.6], [0, 1]], ("a", "a"): [[0, 1]]})
    first, second = summarize(results).itertuples()
    assert (first.env, first.runs, first.steps_trained, first.runs_solved) == ("z", 4, 100, 1)
    assert (first.value, first.gap, first.behaviour_value, first.regret) == pytest.approx((0.5, 0.5, 0.4, 10))
    assert first.value_low < 0.5 < first.value_high
    assert second.value == 1 and np.isnan(second.value_low)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([[0, 1, 0, 1, 1]], 300),  # solved in passing does not count
        ([[1, 1], [0, 1], [0, 0]], 100),
        ([[0, 1], [0, 0]], 100),
        ([[1, 1], [1, 0], [0, 0]], np.nan),
    ],
)
def test_steps_to_solve(runs, expected):
    np.testing.assert_equal(summarize(results_table({("e", "a"): runs}))["steps_to_solve"][0], expected)


def test_an_undefined_last_value_is_counted_and_not_replaced_by_an_earlier_one():
    row = summarize(results_table({("e", "a"): [[1, np.nan], [0, 0.5]]})).iloc[0]
    assert (row["runs"], row["undefined"], row["value"], row["runs_solved"]) == (2, 1, 0.5, 0)


def test_curves_align_seeds_by_checkpoint():
    results = results_table({("e", "a"): [[0, 0.2], [-np.inf, 0.4]]})
    results.loc[3, "step"] = 120
    curve = learning_curves(results)
    assert curve["step"].tolist() == [0, 110]
    assert curve["value"].tolist() == pytest.approx([-np.inf, 0.3])


def test_agents_are_compared_on_the_same_environments():
    runs = {("easy", "partial"): [1, 1], ("easy", "weak"): [0.5, 0.5], ("easy", "good"): [1, 1]}
    runs |= {("hard", "weak"): [0, 0], ("hard", "good"): [0, 0], ("flat", "weak"): [1, 1], ("flat", "good"): [1, 1]}
    results = results_table(runs)
    results.loc[results["env"] == "flat", "score"] = np.nan
    table = leaderboard(results)
    assert table[["agent", "score", "environments"]].to_numpy().tolist() == [["good", 0.5, 2], ["weak", 0.25, 2]]
    chances = probability_of_improvement(results).set_index(["agent", "over"])["probability"]
    assert chances.to_dict() == pytest.approx({("good", "weak"): 2 / 3, ("weak", "good"): 1 / 3})
    assert performance_profile(results, [0.75])["share"].tolist() == [0, 0.5]


@pytest.mark.parametrize(
    "table", [summarize, leaderboard, learning_curves, performance_profile, probability_of_improvement]
)
def test_no_runs_give_an_empty_table_and_bad_input_an_error(table):
    results = results_table({("e", "a"): [1]})
    assert table(results.iloc[:0]).empty
    for bad, message in [
        ("runs/a", "load_results"),
        (results[["env"]], "no column"),
        (pd.concat([results] * 2), "twice"),
    ]:
        with pytest.raises(InputError, match=message):
            table(bad)
