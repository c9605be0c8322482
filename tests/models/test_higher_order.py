import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.hidden import sparse_rows

import mdpgym
from mdpgym import ContextTree, HigherOrderChain, HigherOrderMDP, InputError
from mdpgym.problems.random_order import random_order_chain, random_order_mdp
from mdpgym.problems.second_order import THREE_SYMBOLS, TWO_SYMBOLS

FOUR_STATES = [[0.6, 0, 0, 0.4], [0.3, 0.2, 0.5, 0], [0, 0.6, 0.4, 0], [0, 0, 1, 0]]


def test_two_symbols_of_second_order():
    process = HigherOrderChain(TWO_SYMBOLS, order=2)
    lifted = process.lift()
    np.testing.assert_allclose(
        lifted.matrix(), [[0.4, 0, 0.6, 0], [0.4, 0, 0.6, 0], [0, 0.2, 0, 0.8], [0, 0.5, 0, 0.5]]
    )
    np.testing.assert_allclose(lifted.stationary_distribution(), np.array([10, 15, 15, 24]) / 64)
    assert process.stationary_distribution()[1] == pytest.approx(39 / 64)
    assert lifted.states == ((0, 0), (0, 1), (1, 0), (1, 1))
    assert process.true_order() == 2 and process.split().n_states == 3


@pytest.mark.parametrize(
    "process",
    [
        HigherOrderChain(THREE_SYMBOLS, order=2),
        HigherOrderChain(THREE_SYMBOLS, order=2).context_tree(),
        ContextTree({0: [0.6, 0.4, 0], 1: [0.3, 0.2, 0.5], 2: [0, 0.6, 0.4], (1, 0): [0, 0, 1]}),
    ],
)
def test_three_symbols_need_only_four_states(process):
    small = process.split()
    assert small.states == (0, 1, 2, (1, 0))
    np.testing.assert_allclose(small.matrix(), FOUR_STATES)
    np.testing.assert_allclose(small.stationary_distribution(), np.array([45, 60, 80, 18]) / 203)
    np.testing.assert_allclose(small.initial, np.array([3, 2, 3, 1]) / 9)


def test_three_symbols_by_symbol_and_on_the_histories_that_occur():
    process = HigherOrderChain(THREE_SYMBOLS, order=2, initial=("a", "a"), states="abc")
    np.testing.assert_allclose(process.stationary_distribution(), np.array([45, 78, 80]) / 203)
    assert {"".join(history) for history in process.lift(reachable=True).states} == {
        *("aa", "ab", "ba", "bb", "bc", "cb", "cc")
    }
    path = "".join(process.sample(2000, seed=0))
    assert path[0] == "a" and len(path) == 2001 and path.count("abc") == path[:-1].count("ab") > 0


def path_law(view, steps):
    """The probability of each sequence of shown states."""
    moves, shown = view.mdp.transitions.toarray(), view.shown
    laws = []
    for path in itertools.product(range(view.n_observations), repeat=steps):
        weights = view.mdp.initial
        for symbol in path:
            weights = (weights * (shown == symbol)) @ moves
        laws.append(weights.sum())
    return np.array(laws)


@given(st.integers(0, 10_000))
@settings(max_examples=25)
def test_a_tree_its_table_and_their_splits_have_one_law(seed):
    rng = np.random.default_rng(seed)
    contexts = {tuple(rng.integers(2, size=n).tolist()): sparse_rows(rng, (2,), 0.9) for n in (0, 1, 2, 3, 4, 4)}
    table = [
        next(contexts[history[:n]] for n in range(4, -1, -1) if history[:n] in contexts)
        for history in itertools.product(range(2), repeat=4)
    ]
    tree, process = ContextTree(contexts), HigherOrderChain(table, 4)
    np.testing.assert_allclose(path_law(tree.view(), 6), path_law(process.view(), 6), atol=1e-12)
    np.testing.assert_allclose(path_law(process.context_tree().view(), 6), path_law(process.view(), 6), atol=1e-12)
    assert tree.split().n_states == process.split().n_states
    assert process.split().entropy_rate() == pytest.approx(process.lift().entropy_rate())


def test_a_deep_tree_never_builds_its_table():
    tree = ContextTree({(): [0.5, 0.5], (1,) * 60: [1, 0]})
    assert (tree.order, tree.split().n_states) == (60, 61)


@pytest.mark.parametrize("order", range(4))
def test_the_true_order_of_a_padded_table(order):
    rows = sparse_rows(np.random.default_rng(order), (3**order, 3), 1.0)
    assert HigherOrderChain(np.repeat(rows, 3 ** (4 - order), axis=0), 4).true_order() == order


def test_the_true_order_ignores_histories_that_cannot_occur():
    table = [[1, 0], [0, 1], [1, 0], [0.5, 0.5]]
    assert HigherOrderChain(table, 2).true_order() == 2
    assert HigherOrderChain(table, 2, initial=(1, 0)).true_order() == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("order", range(4))
def test_fitting_recovers_the_order_and_the_table(order, seed):
    rng = np.random.default_rng(seed)
    table = 0.1 + 0.7 * rng.dirichlet(np.ones(3), 3**order)
    process = HigherOrderChain(table, order, states="abc")
    fitted = HigherOrderChain.fit([process.sample(2500, seed=rng) for _ in range(8)])
    assert (fitted.order, fitted.states) == (order, ("a", "b", "c"))
    np.testing.assert_allclose(fitted.table, table, atol=0.12)


def test_fitting_counts_within_sequences_and_backs_off_where_it_saw_nothing():
    fitted = HigherOrderChain.fit([[0, 0, 1], [0, 0, 0], [1, 1]], order=2)
    np.testing.assert_allclose(fitted.table, [[0.5, 0.5], [0.75, 0.25], [0, 1], [0, 1]])
    np.testing.assert_allclose(fitted.lift().initial, [2 / 3, 0, 0, 1 / 3])
    assert HigherOrderChain.fit([[0], [1]]).order == 0


def test_order_zero_is_independent_draws():
    process = HigherOrderChain([[0.2, 0.8]], 0)
    assert process.lift().n_states == 1 and process.true_order() == 0
    np.testing.assert_allclose(path_law(process.view(), 2), [0.04, 0.16, 0.16, 0.64])
    assert mdpgym.solve(process.to_predict().lift()).start_value == pytest.approx(0.8)


def test_an_environment_shows_the_newest_state_and_pays_by_history():
    model = HigherOrderMDP(np.full((4, 1, 2), 0.5), [0, 1, 2, 3], 2, initial=(0, 1), discount=0.9)
    env = mdpgym.make_env(model)
    older, newest = 1, env.reset(seed=0)[0]
    for _ in range(20):
        seen, reward, *_ = env.step(0)
        assert reward == 2 * newest + older
        older, newest = newest, seen
    assert isinstance(mdpgym.model_of(env), mdpgym.POMDP) and model.to_pomdp().n_states == 4


@pytest.mark.parametrize("seed", range(4))
def test_every_form_of_an_mdp_has_the_same_optimum(seed):
    rng = np.random.default_rng(seed)
    kind = rng.integers(2, size=8)
    moves, rewards = 0.9 * sparse_rows(rng, (2, 2, 2))[kind], rng.normal(size=(2, 2, 2))[kind]
    model = HigherOrderMDP(moves, rewards, 3, initial=(0, 0, 1), mask=[[1, 1], [0, 1]], may_stop=True)
    forms = model.lift(), model.lift(reachable=True), model.split()
    values = [mdpgym.solve(form).start_value for form in forms]
    assert values == pytest.approx([values[0]] * 3)
    assert forms[0].n_states >= forms[1].n_states >= forms[2].n_states


def test_rewards_count_towards_the_true_order():
    moves = np.full((4, 1, 2), 0.5)
    assert [HigherOrderMDP(moves, r, 2, discount=0.5).true_order() for r in ([1] * 4, [0, 0, 1, 1], [0, 1, 1, 1])] == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize(
    "build",
    [
        lambda: random_order_chain(size=4, order=20),
        lambda: random_order_mdp(size=50, order=1000),
        lambda: HigherOrderChain(np.broadcast_to(0.5, (2**30, 2)), 30),
        lambda: HigherOrderChain.fit([0, 1] * 50, order=40),
    ],
)
def test_a_lift_past_the_limit_is_refused_before_it_takes_memory(build):
    tracemalloc.start()
    with pytest.raises(InputError, match=r"up to [\d,.e+]+ states .* the limit is 5,000,000"):
        build()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: HigherOrderChain(TWO_SYMBOLS, 3), "needs 8"),
        (lambda: HigherOrderChain(TWO_SYMBOLS, -1), "0 or more"),
        (lambda: HigherOrderChain([[1, 0], [1, 0], [0.5, 0.4], [1, 0]], 2, states="ab"), r"\('b', 'a'\) sums to 0.9"),
        (lambda: HigherOrderChain(TWO_SYMBOLS, 2, initial=(0,)), "give 2 states"),
        (lambda: HigherOrderChain.fit([[0, 1]], order=2), "needs a sequence of 3"),
        (lambda: HigherOrderMDP(np.full((4, 1, 2), 0.5), [0, 1], 2, discount=0.9), r"Give \(4,\)"),
        (lambda: ContextTree({0: [1, 0], (1, 0): [0, 1]}), r"matches the history \(1, 1\)"),
        (lambda: ContextTree({(): [0.5, 0.6]}), r"context \(\) sums to 1.1"),
        (lambda: ContextTree({0: [1, 0], (0,): [1, 0]}), "each context once"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
