import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from support.hmms import every_path, marginals, random_hmm

from mdpgym.errors import InputError
from mdpgym.models.hmm import HMM
from solvers.hmm.forward_backward import lagged
from solvers.hmm.trellis import Batch

CASES = json.loads((Path(__file__).parents[1] / "cases" / "hmm.json").read_text())
WEATHER = HMM(
    [0.6, 0.4],
    [[0.7, 0.3], [0.4, 0.6]],
    [[0.1, 0.4, 0.5], [0.6, 0.3, 0.1]],
    states=["rain", "sun"],
    symbols=["walk", "shop", "clean"],
)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_case(case):
    hmm = HMM(case["initial"], case["transitions"], case["emissions"])
    symbols, expect = case["observations"], case["expect"]
    assert hmm.log_likelihood(symbols) == pytest.approx(float(expect["log_likelihood"]), rel=1e-13)
    if not expect["viterbi_paths"]:
        for method in (hmm.viterbi, hmm.posteriors, hmm.filter, hmm.decoding_mdp, hmm.baum_welch):
            with pytest.raises(InputError, match=r"position 2.*symbol 2"):
                method(symbols)
        return
    path, log_probability = hmm.viterbi(symbols)
    assert path.tolist() in expect["viterbi_paths"]
    assert log_probability == pytest.approx(expect["viterbi_log_prob"], rel=1e-12)
    posteriors = hmm.posteriors(symbols)
    np.testing.assert_allclose(posteriors.sum(axis=1), 1, atol=1e-12)
    if "posteriors" in expect:
        np.testing.assert_allclose(posteriors, expect["posteriors"], atol=1e-12)


@settings(max_examples=250)
@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 4, 7, 9]),  # few states have kernels of their own
    st.lists(st.integers(0, 2), min_size=1, max_size=4),
    st.booleans(),
    st.sampled_from([1, 60, 150]),
)
def test_inference_agrees_with_enumeration(seed, n_states, symbols, ends, spread):
    hmm = random_hmm(seed, n_states, 3, ends=ends, spread=spread)
    paths, logs = every_path(hmm, symbols)
    if logs.max() == -np.inf:
        assert hmm.log_likelihood(symbols) == -np.inf
        prefixes = [every_path(hmm, symbols[: t + 1], ended=False)[1].max() for t in range(len(symbols))]
        position = prefixes.index(-np.inf) if -np.inf in prefixes else len(symbols) - 1
        for method in (hmm.viterbi, hmm.posteriors):
            with pytest.raises(InputError, match=f"position {position}:"):
                method(symbols)
        return
    assert hmm.log_likelihood(symbols) == pytest.approx(logsumexp(logs), rel=1e-12, abs=1e-12)
    path, best = hmm.viterbi(symbols)
    assert best == pytest.approx(logs.max()) == logs[(paths == path).all(axis=1)][0]
    np.testing.assert_allclose(hmm.posteriors(symbols), marginals(hmm, symbols), atol=1e-11)
    filtered = [marginals(hmm, symbols[: t + 1], ended=False)[t] for t in range(len(symbols))]
    np.testing.assert_allclose(hmm.filter(symbols), filtered, atol=1e-11)
    one_ahead = [marginals(hmm, symbols[: t + 2], ended=t == len(symbols) - 1)[t] for t in range(len(symbols))]
    np.testing.assert_allclose(lagged(hmm.trellis, Batch.of([symbols]), 1), one_ahead, atol=1e-11)


@pytest.mark.parametrize("n_states", [4, 17, 49])
def test_agrees_with_hmmlearn(n_states):
    peer = pytest.importorskip("hmmlearn.hmm").CategoricalHMM(n_states)
    hmm = random_hmm(0, n_states, 30, zeros=0)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = (table.copy() for table in hmm.parameters[:3])
    symbols = hmm.sample(500, seed=0)[1]
    assert hmm.log_likelihood(symbols) == pytest.approx(peer.score(symbols[:, None]))
    assert hmm.viterbi(symbols)[1] == pytest.approx(peer.decode(symbols[:, None])[0])
    np.testing.assert_allclose(hmm.posteriors(symbols), peer.predict_proba(symbols[:, None]), atol=1e-10)


def test_a_batch_gives_each_sequence_its_own_answer():
    hmm = HMM([0.5, 0.5], np.eye(2), [[0.5, 0.5, 0], [0.25, 0.25, 0.5]])
    batch = [[0, 1], [0] * 1500 + [2], [2], [1] * 1200]  # the long ones underflow unless run in logarithms
    assert hmm.log_likelihood(batch).tolist() == [hmm.log_likelihood(symbols) for symbols in batch]
    paths, logs = hmm.viterbi(batch)
    for symbols, path, log, posteriors, beliefs in zip(
        batch, paths, logs, hmm.posteriors(batch), hmm.filter(batch), strict=True
    ):
        assert (path.tolist(), log) == (hmm.viterbi(symbols)[0].tolist(), hmm.viterbi(symbols)[1])
        np.testing.assert_array_equal(posteriors, hmm.posteriors(symbols))
        np.testing.assert_array_equal(beliefs, hmm.filter(symbols))


def test_one_impossible_sequence_in_a_batch():
    hmm = HMM([1, 0], np.eye(2), np.eye(2))
    assert hmm.log_likelihood([[0, 0], [0, 1], [0]]).tolist() == [0, -np.inf, 0]
    with pytest.raises(InputError, match="Sequence 1 is impossible at position 1"):
        hmm.posteriors([[0, 0], [0, 1], [0]])


def test_a_million_steps_match_the_closed_form():
    hmm = HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.25, 0.75], [0.25, 0.75]])
    symbols = np.tile([0, 1], 500_000)
    assert hmm.log_likelihood(symbols) == pytest.approx(500_000 * np.log(0.25 * 0.75), rel=1e-10)
    assert np.abs(hmm.posteriors(symbols)[200:] - [2 / 3, 1 / 3]).max() < 1e-14


def test_names_go_in_and_come_out():
    path, log_probability = WEATHER.viterbi(["walk", "shop", "clean"])
    assert path == ["sun", "rain", "rain"]
    assert np.exp(log_probability) == pytest.approx(0.4 * 0.6 * 0.4 * 0.4 * 0.7 * 0.5)
    states, symbols = WEATHER.sample(50, seed=0)
    assert set(states) == {"rain", "sun"} and set(symbols) == {"walk", "shop", "clean"}
    assert pickle.loads(pickle.dumps(WEATHER)).log_likelihood(symbols) == WEATHER.log_likelihood(symbols)


def test_numbers_as_names_are_never_taken_for_positions():
    die = HMM([1], [[1]], [[0.2, 0.8]], symbols=[1, 2])
    assert die.log_likelihood([1]) == pytest.approx(np.log(0.2))
    with pytest.raises(InputError, match="position 1: There is no symbol 0"):
        die.log_likelihood([1, 0])


def test_samples_have_the_models_frequencies():
    hmm = HMM([0.7, 0.3], [[0.2, 0.5], [0, 0.4]], [[0.9, 0.1, 0], [0.3, 0.2, 0.5]], final=[0.3, 0.6])
    paths, shown = hmm.sample(count=20_000, seed=0)
    counted = HMM.fit_labelled([list(zip(x, s, strict=True)) for x, s in zip(shown, paths, strict=True)])
    for estimate, truth in zip(counted.parameters, hmm.parameters, strict=True):
        np.testing.assert_allclose(estimate, truth, atol=0.012)
        assert ((estimate == 0) == (truth == 0)).all()
    assert [len(symbols) for symbols in WEATHER.sample(70, count=3)[1]] == [70, 70, 70]
    assert WEATHER.sample(9, seed=1) == WEATHER.sample(9, seed=1) != WEATHER.sample(9, seed=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HMM([1, 0], [[0.5, 0.4], [0, 1]], np.eye(2)), "transitions of state 0 sum to 0.9.*final="),
        (lambda: HMM([1, 0], np.eye(2), [[1, 0], [0, 0]], normalize=True), "emissions of state 1 sum to 0,"),
        (lambda: HMM([1, 0], np.eye(2), [[1, 0], [np.nan, 1]]), "state 1 hold nan in column 0"),
        (lambda: HMM([1, 0], np.eye(2), [[1, 0], [-1, 2]]), "hold -1"),
        (lambda: HMM([1, 0], np.eye(2), np.eye(3)), r"emissions has shape \(3, 3\)"),
        (lambda: HMM([1, 0], np.ones((2, 3)) / 3, np.eye(2)), "square"),
        (lambda: HMM([1, 1], np.eye(2), np.eye(2)), "initial sums to 2"),
        (lambda: HMM([1, 0], np.eye(2), np.eye(2), final=[0.5, 0]), "transitions and final of state 0"),
        (lambda: WEATHER.viterbi(["walk", "shpo"]), "position 1.*Did you mean 'shop'"),
        (lambda: WEATHER.viterbi([]), "empty"),
        (lambda: WEATHER.viterbi([["walk"], []]), "Sequence 1 is empty"),
        (lambda: WEATHER.viterbi(3), "Give a list"),
        (lambda: WEATHER.sample(), "no end event"),
        (lambda: WEATHER.sample(10**12), "limit"),
        (lambda: random_hmm(0, 2, 2).viterbi([[0], [1, 2]]), "Sequence 1, position 1"),
        (lambda: random_hmm(0, 2, 2).viterbi([0, -1]), "position 1"),
        (lambda: random_hmm(0, 2, 2).viterbi([0, 0.5]), "position 1"),
        (lambda: random_hmm(0, 2, 2).viterbi([0, [1]]), "position 1"),
        (lambda: random_hmm(0, 2, 2).viterbi(np.zeros((5, 1), int)), "ravel"),
        (lambda: HMM([1, 0], [[0, 0.5], [0, 1]], np.eye(2), final=[0.5, 0]).sample(), "state 1 never ends"),
        (lambda: HMM([1], [[1 - 1e-11]], [[1]], final=[1e-11]).sample(), "limit"),
    ],
)
def test_bad_input_is_refused_with_its_place(call, message):
    with pytest.raises(InputError, match=message):
        call()
