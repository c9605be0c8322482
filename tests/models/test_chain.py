"""Building, fitting, sampling, describing and playing chains."""

import dataclasses
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from support.chains import awkward_chain, birth_death

from mdpgym.errors import InputError
from mdpgym.models.chain import MarkovChain
from mdpgym.models.mdp import MDP

WEATHER = MarkovChain([[0.9, 0.1], [0.5, 0.5]], initial="sun", states=["sun", "rain"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"transitions": [0.5, 0.5]}, r"shape \(2,\)"),
        ({"transitions": np.ones((2, 1, 2)) / 2}, "use MDP"),
        ({"transitions": sp.eye_array(4, 2)}, "square"),
        ({"transitions": np.zeros((0, 0))}, "square"),
        ({"transitions": [[1], [0, 1]]}, "rectangular"),
        ({"transitions": [[1.5, -0.5], [0, 1]]}, "from state 0 to state 1 is -0.5"),
        ({"transitions": [[math.nan, 1], [0, 1]]}, "is nan"),
        ({"transitions": [[0.333] * 3] * 3, "states": "abc"}, "state 'a' sums to 0.999.*normalize.*may_stop"),
        ({"transitions": [[0.9, 0.5], [0.1, 0.5]]}, "transpose"),
        ({"transitions": np.eye(2), "initial": 2}, "no state 2"),
        ({"transitions": pd.DataFrame(np.eye(2), index=["a", "b"], columns=["b", "a"])}, "different orders"),
    ],
)
def test_a_bad_chain_is_refused_with_its_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        MarkovChain(**arguments)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: WEATHER.matrix(-1), "steps is -1"),
        (lambda: WEATHER.distribution(1.5), "steps is 1.5"),
        (lambda: WEATHER.sample(10**12), "limit"),
        (lambda: WEATHER.sample(3, seed=-1), "seed"),
        (lambda: WEATHER.probability([]), "one or more"),
        (lambda: WEATHER.hitting_times("rian"), "Did you mean 'rain'"),
        (lambda: WEATHER.mixing_time(0.5), "below 0.5"),
        (lambda: WEATHER.to_watch([1, 2, 3]), "one for each state"),
        (lambda: MarkovChain(np.eye(2)).stationary_distribution(), "2 recurrent classes"),
        (lambda: MarkovChain([[0]]).period(), "sure to stop"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(ask, message):
    with pytest.raises(InputError, match=message):
        ask()


@pytest.mark.parametrize(
    "method",
    ["matrix", "expected_visits", "first_passage_times", "stationary_distributions", "absorption_probabilities"],
)
def test_a_dense_answer_past_the_limit_is_refused(method):
    with pytest.raises(InputError, match="100,000 x 100,000 numbers; the limit"):
        getattr(MarkovChain(sp.eye_array(100_000)), method)()


def test_other_work_past_its_limit_is_refused():
    chain = MarkovChain(birth_death([0.3] * 99_999, [0.3] * 99_999))
    for ask in (chain.mixing_time, chain.to_predict, lambda: chain.distribution(10**15)):
        with pytest.raises(InputError, match="limit"):
            ask()


def test_rows_can_be_normalised_or_left_to_stop():
    assert_allclose(MarkovChain([[1, 3], [2, 2]], normalize=True).matrix(), [[0.25, 0.75], [0.5, 0.5]])
    assert_allclose(MarkovChain([[0.25, 0.5], [0, 1]], may_stop=True).leak, [0.25, 0])
    thirds = MarkovChain(np.full((3, 3), 1 / 3, dtype=np.float32), may_stop=True)
    assert thirds.is_ergodic()


def test_a_chain_shares_no_writable_memory():
    matrix = sp.csr_array([[0.5, 0.5], [1, 0]])
    chain = pickle.loads(pickle.dumps(MarkovChain(matrix)))
    matrix.data[:] = chain.transitions.data[:] = chain.stationary_distribution()[:] = 0
    assert_allclose(chain.stationary_distribution(), [2 / 3, 1 / 3])
    with pytest.raises(ValueError, match="read-only"):
        chain.moves.data[0] = 1
    with pytest.raises(AttributeError):
        chain.initial = 0


def test_an_impossible_path_has_probability_zero():
    assert WEATHER.log_probability(["rain"]) == -math.inf
    assert WEATHER.probability(["rain"], start="rain") == 1
    assert MarkovChain(np.eye(2)).probability([0, 1]) == 0
    assert WEATHER.log_probability(["sun"] * 10_001) == pytest.approx(10_000 * math.log(0.9))


def test_fit_counts():
    chain = MarkovChain.fit([["b", "a", "a", "b"], [], ["a", "c"], ["b"]])
    assert chain.states == ("a", "b", "c")
    assert_allclose(chain.initial, [1 / 3, 2 / 3, 0])
    assert_allclose(chain.matrix(), [[1 / 3, 1 / 3, 1 / 3], [1, 0, 0], [0, 0, 0]])
    assert_allclose(MarkovChain.fit([list("baab"), list("ac"), ["b"]], ends=True).leak, [0, 2 / 3, 1])


@pytest.mark.parametrize(
    ("sequences", "states"),
    [
        ("aabab", None),
        (list("aabab"), None),
        ([np.array([0, 0, 1, 0, 1])], None),
        (np.array([[3, 3, 7], [7, 3, 7]]), None),
        (pd.Series([0, 0, 1, 0, 1]), range(2)),
        (iter([iter("aab"), iter("bab")]), None),
        (["aab", "bab"], "ab"),
        (["up", "up", "down", "up", "down"], ["up", "down"]),
        ([[(0, 0), (0, 0), (0, 1), (0, 0), (0, 1)]], None),
    ],
)
def test_fit_reads_sequences_in_their_usual_forms(sequences, states):
    assert_allclose(MarkovChain.fit(sequences, states=states).matrix(), [[1 / 3, 2 / 3], [1, 0]])


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        ([], "empty"),
        (5, "list of lists"),
        (["sun", "rain"], "one state or a sequence of letters"),
        ([[1.0, math.nan]], "missing value"),
        ([["a", None]], "missing value"),
        ([["a", pd.NA]], "missing value"),
        ([[[1], [2]]], "hashable"),
        (pd.DataFrame({"weather": ["sun", "rain", "sun"]}), "column"),
    ],
)
def test_fit_refuses_what_it_cannot_read(sequences, message):
    with pytest.raises(InputError, match=message):
        MarkovChain.fit(sequences)


def test_fitting_samples_recovers_the_chain():
    path = WEATHER.sample(100_000, seed=1)
    assert path == WEATHER.sample(100_000, seed=1) and len(path) == 100_001 and path[0] == "sun"
    assert_allclose(MarkovChain.fit(path, states=WEATHER.states).matrix(), WEATHER.matrix(), atol=0.015)


def test_samples_end_at_terminal_states_and_at_leaks():
    chain = MarkovChain([[0.25, 0.5, 0], [0.5, 0, 0.5], [0, 0, 0]], may_stop=True)
    rng = np.random.default_rng(0)
    fitted = MarkovChain.fit([chain.sample(1000, seed=rng) for _ in range(3000)], ends=True)
    assert_allclose(fitted.matrix(), chain.matrix(), atol=0.03)
    assert_allclose(fitted.initial, [0.5, 0.5, 0], atol=0.03)
    assert chain.sample(5, start=2) == [2]


def test_a_policy_and_its_chain_keep_a_leak_below_rounding():
    mdp = MDP.from_transitions(0, 0, 0, [1, 1e-30], terminated=[False, True], n_states=1, n_actions=1)
    chain = mdp.chain([0])
    assert_allclose(chain.expected_visits(), [[1e30]])
    assert_allclose(chain.to_watch().chain([0]).leak, [1e-30])


def test_the_default_objective_suits_the_chain():
    assert WEATHER.to_watch().average and WEATHER.to_predict(discount=None).average
    assert WEATHER.to_watch(horizon=5).horizon == 5
    assert MarkovChain([[0.5]], may_stop=True).to_predict().objective.kind == "total"
    assert WEATHER.view().mdp.states == WEATHER.to_predict().actions == WEATHER.states


def test_a_guess_earns_the_probability_of_its_state():
    for seed in range(30):
        chain = MarkovChain(awkward_chain(seed), may_stop=True)
        assert_allclose(chain.to_predict().rewards, chain.matrix(), rtol=1e-15)


def test_a_reward_in_a_terminal_state_must_be_explained():
    chain = MarkovChain([[0, 1], [0, 0]])
    with pytest.raises(InputError, match="terminal_reward"):
        chain.to_watch([1, 5])
    assert chain.to_watch([1, 5], terminal_reward="pay").rewards.tolist() == [[1], [5]]


def test_the_repr_shows_a_small_matrix():
    assert repr(WEATHER).splitlines() == [
        "<MarkovChain states=2, transitions=4",
        "        sun  rain",
        "   sun  0.9   0.1",
        "  rain  0.5   0.5>",
    ]
    assert repr(MarkovChain(sp.eye_array(2000))) == "<MarkovChain states=2,000, transitions=2,000>"


def test_the_summary_gives_the_main_figures():
    summary = WEATHER.summary()
    assert dict(summary.long_run) == pytest.approx({"sun": 5 / 6, "rain": 1 / 6})
    assert (summary.ergodic, summary.mixing_time, summary.spectral_gap) == (True, 2, pytest.approx(0.6))
    assert "{sun, rain} of period 1" in str(summary)


def test_every_summary_is_valid_json():
    for seed in range(100):
        chain = MarkovChain(awkward_chain(seed), may_stop=True)
        loaded = json.loads(json.dumps(dataclasses.asdict(chain.summary()), allow_nan=False))
        assert loaded["n_recurrent_classes"] == len(chain.recurrent_classes())


def test_the_summary_of_a_large_chain_says_what_it_leaves_out():
    summary = MarkovChain(birth_death([0.3] * 999, [0.3] * 999)).summary()
    assert summary.mixing_time is None and "left out" in str(summary)
    assert "9 and 990 more" in str(summary)


def test_a_state_name_cannot_steer_the_terminal():
    chain = MarkovChain([[0.5, 0.5], [0.5, 0.5]], states=["\x1b[2J", "plain"])
    for text in (repr(chain), str(chain.summary())):
        assert "\x1b" not in text
        assert r"\x1b[2J" in text
