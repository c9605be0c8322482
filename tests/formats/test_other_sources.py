"""Models from a function, and from other libraries' arrays."""

import numpy as np
import pytest
import scipy.sparse as sp
from support.model_files import meaning

from mdpgym import InputError, from_function, from_mdptoolbox, from_quantecon, solve
from mdpgym.problems.gambler import gambler

FOREST_P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_R = np.array([[0.0, 0], [0, 1], [4, 2]])
FOREST_VALUES = [26.244, 29.484, 33.484]


def bet(capital, stake):
    assert 0 < capital < 8, "terminal states are not asked about"
    if stake <= min(capital, 8 - capital):
        yield 0.4, capital + stake, capital + stake == 8, capital + stake == 8
        yield 0.6, capital - stake, 0, capital == stake


def test_a_function_gives_the_same_model_as_arrays():
    mdp = from_function(bet, initial=3, actions=range(1, 5))
    arrays = gambler(goal=8)
    assert mdp.states[0] == 3
    assert meaning(mdp) == meaning(arrays.replace(initial=3, actions=range(1, 5)))


def test_only_reachable_states_are_kept():
    def step(state, action):
        return [(1.0, (state[0], (state[1] + action) % 4), action, False), (0.0, "never", 0, False)]

    mdp = from_function(step, initial={("a", 0): 0.5, ("b", 1): 0.5}, actions=[0, 2], average=True)
    assert mdp.states == (("a", 0), ("b", 1), ("a", 2), ("b", 3))
    assert solve(mdp).start_value == pytest.approx(2)


def test_a_state_entered_both_ways_goes_on_only_without_the_flag():
    def step(state, _):
        return [(0.5, "b", 0, True), (0.5, "b", 0, False)] if state == "a" else [(1, None, 8, True)]

    assert solve(from_function(step, initial="a", actions=["go"])).start_value == pytest.approx(4)


def test_progress_is_shown_on_request(capsys):
    from_function(bet, initial=3, actions=[1])
    assert capsys.readouterr().err == ""
    from_function(bet, initial=3, actions=[1], progress=True)
    assert "9 states found" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda state, _: [(1, state + 1, 0, False)], "More than 50 states"),
        (lambda *_: None, r"step\(0, 'go'\) returned None"),
        (lambda *_: (1, 0, 0, False), "Each outcome must be"),
        (lambda *_: [(1, 0, 0)], "Each outcome must be"),
        (lambda *_: [(1, [0], 0, False)], "unhashable"),
        (lambda *_: [(1, 0, False, -5)], "terminated is -5"),
        (lambda *_: [(0.5, 0, 0, False)], "state 0 sums to 0.5"),
        (lambda *_: [(0, 0, 0, False)], "has probability 0"),
        (lambda *_: [(1, 0, np.nan, False)], "reward .* is nan"),
        (lambda state, _: [(1, 1, 0, False)] * (state == 0), "no outcome for any action in state 1"),
    ],
)
def test_a_wrong_function(step, message):
    with pytest.raises(InputError, match=message):
        from_function(step, initial=0, actions=["go"], discount=0.9, max_states=50)


def as_objects(blocks):
    array = np.empty(len(blocks), dtype=object)
    array[:] = list(blocks)
    return array


@pytest.mark.parametrize(
    "pack", [np.array, tuple, as_objects, lambda blocks: as_objects([*map(sp.csr_matrix, blocks)])]
)
def test_mdptoolbox_layouts(pack):
    by_next_state = pack(np.repeat(FOREST_R.T[:, :, None], 3, axis=2))
    for rewards in (FOREST_R, sp.csr_matrix(FOREST_R), by_next_state):
        assert solve(from_mdptoolbox(pack(FOREST_P), rewards, 0.9)).values == pytest.approx(FOREST_VALUES)


@pytest.mark.parametrize("layout", ["product", "dense pairs", "sparse pairs"])
def test_quantecon_layouts(layout):
    # Puterman's two states, of which the second has one action. The pairs come in no order.
    arguments = [[5, 10], [-1, -np.inf]], [[(0.5, 0.5), (0, 1)], [(0, 1), (0.5, 0.5)]], 0.95
    if layout != "product":
        rows = np.array([(0, 1), (0, 1), (0.5, 0.5)])
        arguments = [-1, 10, 5], rows if layout == "dense pairs" else sp.csr_matrix(rows), 0.95, [1, 0, 0], [0, 1, 0]
    mdp = from_quantecon(*arguments)
    assert mdp.mask.tolist() == [[True, True], [True, False]]
    assert solve(mdp).values == pytest.approx([-60 / 7, -20])


@pytest.mark.slow
def test_a_discrete_dp_has_the_values_that_quantecon_finds():
    markov = pytest.importorskip("quantecon.markov")
    for sparse in (False, True):
        problem = markov.random_discrete_dp(20, 20, 0.9, k=4, sparse=sparse, random_state=0)
        assert solve(from_quantecon(problem)).values == pytest.approx(problem.solve("policy_iteration").v)


@pytest.mark.parametrize(
    ("states", "actions", "message"),
    [
        ([0, 0], [0, 0], "listed twice"),
        ([0, 0], [0, 1], "State 1 has no"),
        ([0, 2], [0, 0], "holds 2"),
        ([0], [0], "one row"),
    ],
)
def test_wrong_pairs(states, actions, message):
    with pytest.raises(InputError, match=message):
        from_quantecon([1, 2], np.eye(2), 0.9, states, actions)
