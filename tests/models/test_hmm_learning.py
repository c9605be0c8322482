import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.hmms import every_path, random_hmm

from mdpgym.errors import InputError
from mdpgym.models.hmm import HMM


def test_counts_of_a_determiner():
    sentences = (
        [[("a", "DT"), ("dog", "NN")]] * 35_000
        + [[("the", "DT"), ("dog", "NN")]] * 10_000
        + [[("the", "DT"), ("old", "JJ")]] * 5_000
    )
    hmm = HMM.fit_labelled(sentences)
    determiner = hmm.states.index("DT")
    assert hmm.transitions[determiner, hmm.states.index("NN")] == pytest.approx(0.9)
    assert hmm.emissions[determiner, hmm.symbols.index("a")] == pytest.approx(0.7)
    assert hmm.initial.tolist() == [1, 0, 0] and hmm.final.tolist() == [0, 1, 1]


def test_smoothing_and_rows_without_counts():
    data = [[("x", "A"), ("y", "B")]]
    smoothed = HMM.fit_labelled(data, smoothing=1)
    np.testing.assert_allclose(smoothed.parameters.onward, [[1 / 4, 2 / 4, 1 / 4], [1 / 4, 1 / 4, 2 / 4]])
    plain = HMM.fit_labelled(data, ends=False, states="ABC")
    np.testing.assert_allclose(plain.transitions, [[0, 1, 0], [1 / 3] * 3, [1 / 3] * 3])
    assert plain.final is None and plain.emissions[2].tolist() == [0.5, 0.5]


@settings(max_examples=100)
@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 4, 7]),
    st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=4), min_size=1, max_size=3),
    st.booleans(),
    st.sampled_from([1, 150]),
)
def test_one_update_gives_the_expected_counts_over_all_paths(seed, n_states, sequences, ends, spread):
    hmm = random_hmm(seed, n_states, 2, zeros=0.15, ends=ends, spread=spread)
    assume(hmm.log_likelihood(sequences).min() > -np.inf)
    first, onward, emitted = np.zeros(n_states), np.zeros((n_states, n_states + ends)), np.zeros((n_states, 2))
    for symbols in sequences:
        paths, logs = every_path(hmm, symbols)
        weights = np.exp(logs - logs.max())
        weights /= weights.sum()
        np.add.at(first, paths[:, 0], weights)
        np.add.at(onward, (paths[:, :-1], paths[:, 1:]), weights[:, None])
        np.add.at(emitted, (paths, symbols), weights[:, None])
        np.add.at(onward, (paths[:, -1], -1), weights * ends)
    updated = hmm.baum_welch(sequences, max_iterations=1)
    np.testing.assert_allclose(updated.initial, first / first.sum(), atol=1e-10)
    for rows, counts in ((updated.parameters.onward, onward), (updated.emissions, emitted)):
        np.testing.assert_allclose(rows * counts.sum(axis=1, keepdims=True), counts, atol=1e-10)


def test_the_likelihood_never_falls():
    data = random_hmm(1, 3, 4).sample(40, count=5, seed=0)[1]
    hmm, totals = random_hmm(2, 3, 4, zeros=0), []
    for _ in range(40):
        totals.append(hmm.log_likelihood(data).sum())
        hmm = hmm.baum_welch(data, max_iterations=1)
    assert np.diff(totals).min() > -1e-10 and totals[-1] > totals[0] + 10


def test_a_state_that_is_never_used_keeps_its_rows():
    start = HMM([1, 0], [[1, 0], [0.3, 0.7]], [[0.5, 0.5], [0.1, 0.9]])
    fitted = start.baum_welch([0, 0, 0, 1])
    np.testing.assert_allclose(fitted.transitions, start.transitions)
    np.testing.assert_allclose(fitted.emissions, [[0.75, 0.25], [0.1, 0.9]])


def test_fit_recovers_the_model():
    truth = HMM([0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], [[0.7, 0.25, 0.05], [0.1, 0.2, 0.7]], symbols="abc")
    data = truth.sample(500, count=20, seed=0)[1]
    fitted = HMM.fit(data, 2)
    order = np.argsort(-fitted.emissions[:, 0])
    assert fitted.symbols == ("a", "b", "c")
    assert fitted.log_likelihood(data).sum() > truth.log_likelihood(data).sum()
    np.testing.assert_allclose(fitted.emissions[order], truth.emissions, atol=0.03)
    np.testing.assert_allclose(fitted.transitions[order][:, order], truth.transitions, atol=0.02)


def test_restarts_keep_the_best_run_and_repeat_by_seed():
    data = [0, 0, 1, 0, 1, 1] * 20
    totals = [HMM.fit(data, 6, restarts=restarts, seed=3).log_likelihood(data) for restarts in (1, 5, 30)]
    assert totals == sorted(totals) and totals[-1] > totals[0] + 1
    assert HMM.fit(data, 6, restarts=5, seed=3).log_likelihood(data) == totals[1]


def test_fit_learns_the_chance_of_ending():
    assert HMM.fit([[0, 0, 0], [0]], 1, ends=True).final.tolist() == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HMM.fit([0, 1], 0), "n_states is 0"),
        (lambda: HMM.fit([0, 1], 10**6), "limit"),
        (lambda: HMM.fit([0, 1], 2, tol=-1), "tol is -1"),
        (lambda: HMM.fit([0, np.nan], 2), "missing value"),
        (lambda: HMM.fit([0, 3], 2, symbols=range(3)), "position 1"),
        (lambda: HMM.fit_labelled([]), "nothing to count"),
        (lambda: HMM.fit_labelled([("the", "DT")]), "Sequence 0 holds 'the'"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
