import copy
import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import mdpgym
from mdpgym import MDP, InputError

P = np.array([[[0.5, 0.5, 0], [0, 1, 0]], [[0, 0.25, 0.75], [1, 0, 0]], [[0, 0, 1], [0.5, 0, 0.5]]])
R = np.array([[1.0, 0], [-1, 2], [0, 3]])
NAMES = {"states": ["low", "mid", "high"], "actions": ["wait", "act"]}


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


def values(mdp):
    return mdpgym.solve(mdp).values


def test_every_layout_gives_the_same_model():
    state, action, target = np.nonzero(P)
    by_next_state = np.repeat(R[:, :, None], 3, axis=2)
    backwards = (column[::-1] for column in (state, action, target, P[state, action, target], R[state, action]))
    reference = MDP(P, R, discount=0.9)
    for other in (
        MDP(P.tolist(), R.tolist(), discount=0.9),
        MDP(sp.coo_matrix(P.reshape(6, 3)), R, discount=0.9),
        MDP(sp.csc_array(P.reshape(6, 3)), sp.csr_array(by_next_state.reshape(6, 3)), discount=0.9),
        MDP(P.transpose(1, 0, 2), R, discount=0.9, action_first=True),
        MDP(P.transpose(1, 0, 2), by_next_state.transpose(1, 0, 2), discount=0.9, action_first=True),
        MDP([sp.csr_array(P[:, a]) for a in range(2)], R, discount=0.9, action_first=True),
        MDP.from_transitions(*backwards, n_states=3, n_actions=2, discount=0.9),
    ):
        assert np.array_equal(other.transitions.toarray(), P.reshape(6, 3))
        assert np.array_equal(other.rewards, R)
        assert np.allclose(values(other), values(reference), rtol=1e-13)


@pytest.mark.parametrize(
    ("transitions", "rewards", "options", "message"),
    [
        (changed(P, (1, 0, 2), np.nan), R, {}, "state 'mid', action 'wait' to state 'high' is nan"),
        (changed(P, (0, 1), [-0.5, 1.5, 0]), R, {}, "state 'low', action 'act' to state 'low' is -0.5"),
        (changed(P, (2, 1, 0), 0.4), R, {}, "'high', action 'act' sums to 0.9, not 1.*normalize=True.*may_stop=True"),
        (changed(P, (2, 1, 0), 0.6), R, {"may_stop": True}, "sums to 1.1.*never to more"),
        (changed(P, (0, 1, 1), 1 - 1e-9), R, {}, "sums to 0.999999999, not 1"),
        (changed(P, (0, 1), 0), R, {"normalize": True}, "'low', action 'act' sums to 0.*mask="),
        (changed(P, (0, 0, 0), 0.5 - 1e-7), R, {"discount": 1}, "sums to 0.9999999.*Nothing else stops"),
        (P, changed(R, (1, 1), np.nan), {}, "reward of state 'mid', action 'act' is nan"),
        (P, changed(R, (1, 1), -np.inf), {}, "is -inf.*mask="),
        (P, changed(np.zeros((3, 2, 3)), (0, 0, 2), np.nan), {}, "reward from state 'low', action 'wait'"),
        (P, R.T, {}, r"shape \(2, 3\).*Transpose"),
        (P.transpose(1, 0, 2), R, {}, r"\(A, S, S\): pass action_first=True"),
        (P[:, 0], R, {}, "use MarkovChain"),
        ([[[1], [1, 0]]], R, {}, "rectangular"),
        (sp.csr_array(P.reshape(6, 3)[:5]), R, {}, r"\(S \* A, S\)"),
        (P, R, {"mask": [[1, 1], [0, 0], [1, 1]]}, "no action in state 'mid'"),
        (P, R, {"mask": np.ones((2, 3), bool)}, "mask has shape"),
        (P, R, {"terminal": ["hihg"]}, "Did you mean 'high'"),
        (P, R, {"terminal": "high"}, "Terminal state 'high', action 'act' has reward 3.*terminal_reward"),
        (P, R, {"initial": [0.5, 0.4, 0]}, "initial sums to 0.9"),
        (P, R, {"initial": 3}, "no state 3"),
        (P, R, {"discount": 1.01}, "from 0 to 1"),
        (P, R, {"discount": float("nan")}, "from 0 to 1"),
        (P, R, {"horizon": 2.5}, "whole number"),
        (P, R, {"average": True}, "no discount or horizon"),
        (P, R + 5, {"discount": None}, "discount=0.99.*horizon=H or average=True"),
        (P, R, {"states": ["a", "a", "b"]}, "'a' is used twice"),
        (P, R, {"normalize": True, "may_stop": True}, "Choose one"),
    ],
)
def test_bad_input_names_the_place_and_the_remedy(transitions, rewards, options, message):
    with pytest.raises(InputError, match=message):
        MDP(transitions, rewards, **({"discount": 0.9} | NAMES | options))


@pytest.mark.parametrize("spoil", ["indices", "indptr"])
def test_a_malformed_sparse_array_never_reaches_compiled_code(spoil):
    matrix = sp.csr_array(P.reshape(6, 3))
    getattr(matrix, spoil)[2] = 10**6
    with pytest.raises(InputError, match="malformed"):
        MDP(matrix, R, discount=0.9)


def test_a_model_past_the_size_limit_is_refused_before_it_is_built():
    with pytest.raises(InputError, match="1,000,000,000 states"):
        MDP.from_transitions(0, 0, 0, n_states=10**9, n_actions=2, discount=0.9)


def test_rounded_rows_are_rescaled_but_leaks_are_kept():
    thirds = np.full((3, 1, 3), 0.333333)
    assert values(MDP(thirds, np.ones(3), discount=0.999)) == pytest.approx(1000, rel=1e-12)
    assert values(MDP(thirds, np.ones(3), may_stop=True)) == pytest.approx(1e6, rel=1e-9)
    with pytest.raises(InputError, match="Nothing else stops"):
        MDP(thirds, np.ones(3), discount=0.999).replace(discount=1)
    assert not MDP(np.full((3, 1, 3), 1 / 3), np.ones(3), may_stop=True, discount=0.5).rows.stops.any()
    assert not MDP(np.full((3, 1, 3), 1 / 3, np.float32), np.ones(3), may_stop=True, discount=0.5).rows.stops.any()


def test_rows_of_forbidden_actions_are_ignored():
    mask = changed(np.ones((3, 2), bool), (1, 1), False)
    spoilt = MDP(changed(P, (1, 1), np.nan), changed(R, (1, 1), -np.inf), mask=mask, discount=0.9)
    assert spoilt.fingerprint() == MDP(P, R, mask=mask, discount=0.9).fingerprint()


def test_terminal_is_not_absorbing():
    walk, rewards = np.array([[[0, 1.0]], [[0, 1.0]]]), [1, 10]
    assert values(MDP(walk, rewards, discount=0.5)).tolist() == pytest.approx([11, 20])
    assert values(MDP(walk, rewards, discount=0.5, terminal=[1], terminal_reward="pay")).tolist() == [6, 10]
    assert values(MDP(walk, rewards, discount=0.5, terminal=[False, True], terminal_reward="ignore")).tolist() == [1, 0]
    ended = MDP(changed(walk, 1, 0), [1, 0], mask=[[True], [False]])
    assert ended.terminal.tolist() == [False, True]
    assert ended.initial.tolist() == [1, 0]
    assert ended.objective.kind == "total"


def test_the_start_may_be_a_name_a_number_or_a_distribution():
    cells = [(0, 0), (0, 1), (1, 0)]
    for initial in ((0, 1), 1, {(0, 1): 1.0}, [0, 1, 0]):
        assert MDP(P, R, discount=0.9, states=cells, initial=initial).initial.tolist() == [0, 1, 0]


def test_a_model_cannot_change():
    transitions, rewards, initial = sp.csr_array(P.reshape(6, 3)), R.copy(), np.array([1.0, 0, 0])
    mdp = MDP(transitions, rewards, discount=0.9, initial=initial)
    before = mdp.fingerprint()
    transitions.data[:], transitions.indices[:], rewards[:], initial[:] = 7, 2, 7, 7
    mdp.transitions.data[:] = 7
    assert copy.deepcopy(mdp) is mdp
    for model in (mdp, pickle.loads(pickle.dumps(mdp, protocol=4))):
        assert model.fingerprint() == before
        with pytest.raises(AttributeError):
            model.initial = initial
        for array in (model.initial, model.mask, model.rewards, *model.rows[2:]):
            assert not array.flags.writeable


def test_replace_changes_only_what_is_named():
    mdp = MDP(P, R, horizon=5, initial="mid", **NAMES)
    assert str(mdp.replace(discount=0.5).objective) == "sum of 5 rewards, discounted by 0.5 a step"
    average = mdp.replace(average=True)
    assert (average.horizon, average.discount, average.states) == (None, None, mdp.states)
    assert average.replace(discount=0.9).objective.kind == "discounted"
    assert average.initial.tolist() == [0, 1, 0]
    with pytest.raises(InputError, match="Did you mean 'discount'"):
        mdp.replace(dicsount=0.9)


def test_a_policy_induces_a_chain():
    mdp = MDP(P, R, discount=0.9, **NAMES)
    assert np.array_equal(mdp.chain(["act", "wait", "act"]).matrix(), P[[0, 1, 2], [1, 0, 1]])
    assert np.array_equal(mdp.chain(np.full((3, 2), 0.5)).matrix(), P.mean(axis=1))
    assert mdp.chain([0, 0, 0]).states == mdp.states
    lake = mdpgym.from_gymnasium("FrozenLake-v1", discount=1)
    solution = mdpgym.solve(lake)
    assert lake.chain(solution.policy).expected_visits()[0, 15] == pytest.approx(14 / 17)
