import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.hidden import masked_mdp, pomdp_from, random_arrays

import mdpgym
from mdpgym import MDP, POMDP, InputError
from mdpgym.problems.economy import economy
from mdpgym.problems.tiger import tiger


@given(st.integers(0, 10_000))
def test_an_update_is_bayes_rule(seed):
    moves, _, channel, start = arrays = random_arrays(seed, leak=0.5)
    joint = (start @ moves[:, 1])[:, None] * channel[1]
    seen = int(joint.sum(axis=0).argmax())
    after = pomdp_from(*arrays, discount=0.9).update(start, 1, seen)
    np.testing.assert_allclose(after, joint[:, seen] / joint[:, seen].sum())


def test_names_and_the_opening_observation():
    model = pickle.loads(pickle.dumps(tiger()))
    assert model.observations == ("hear-left", "hear-right", "(start)")
    assert mdpgym.make_env(model).reset(seed=0)[0] == 2
    once = model.update(model.start_belief("(start)"), "listen", "hear-left")
    np.testing.assert_allclose(model.update(once, "listen", "hear-left"), np.array([289, 9]) / 298)
    assert mdpgym.model_of(mdpgym.make_env(model)) is model


def test_a_channel_by_state_also_shows_the_start():
    model = POMDP(economy(), [[1, 0], [0.5, 0.5], [0, 1]], observations=["up", "down"])
    assert model.n_observations == 2
    np.testing.assert_allclose(model.start_belief("up"), [2 / 3, 1 / 3, 0])
    np.testing.assert_allclose(model.replace(initial="stable").start_belief("up"), [0, 1, 0])
    mixed = np.array([[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]])
    assert mdpgym.evaluate(model, [0, 2]).start_value == pytest.approx(mdpgym.evaluate(economy(), mixed).start_value)


def test_stopping_is_evidence():
    model = POMDP(MDP([[[0.5, 0]], [[0, 1]]], [0, 0], may_stop=True, discount=0.9), np.ones((2, 1)))
    np.testing.assert_allclose(model.update([0.5, 0.5], 0, 0), [1 / 3, 2 / 3])
    np.testing.assert_allclose(model.update([0.5, 0.5], 0, 0, terminated=True), [1, 0])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: POMDP(np.eye(2), np.eye(2)), "Give an MDP"),
        (lambda: POMDP(economy(), np.eye(2)), r"shape \(2, 2\)"),
        (lambda: POMDP(economy(), [[1, 0], [0.5, 0.4], [0, 1]]), "state 'stable' sums to 0.9"),
        (lambda: POMDP(economy(), np.full((3, 3, 2), [2, -1])), "action 'tighten', state 'inflation' holds -1"),
        (lambda: POMDP(economy(), np.full((3, 2), np.nan)), "sums to nan"),
        (lambda: POMDP(masked_mdp(discount=0.9), np.ones((4, 1))), "the mask would tell them apart"),
        (lambda: POMDP(masked_mdp(discount=0.9), np.eye(4)).update(0, 1, 0), "forbids action 1"),
        (lambda: tiger(accuracy=1).update("tiger-left", "listen", "hear-right"), "'hear-right' is impossible"),
        (lambda: tiger().update([0.5, 0.6], 0, 0), "The belief sums to 1.1"),
        (lambda: tiger().update([0.5, 0.5], "lisen", 0), "Did you mean 'listen'"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
