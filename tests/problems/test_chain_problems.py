import pytest

import mdpgym
from mdpgym.errors import InputError
from mdpgym.models.chain import MarkovChain
from mdpgym.problems import chains


@pytest.mark.parametrize(
    ("build", "watching", "predicting"),
    [
        (chains.business_cycle, 16 / 17, (16 * 0.95 + 0.8) / 17),
        (chains.ergodic_chain, 9 / 31, (9 * 0.6 + 12 * 0.5 + 10 * 0.6) / 31),
        (chains.transient_chain, 2 / 3, (2 * 0.8 + 0.6) / 3),
        (chains.leaky_chain, 10, 6),
        (chains.entropy_chain, 0.5, 1.25),
    ],
)
def test_each_task_has_its_worked_value(build, watching, predicting):
    assert mdpgym.solve(build("watch")).start_value == pytest.approx(watching)
    assert mdpgym.solve(build("predict")).start_value == pytest.approx(predicting)


def test_rewards_and_objective_can_be_replaced():
    mdp = chains.business_cycle(rewards=[2, 2], discount=0.5)
    assert mdpgym.solve(mdp).start_value == pytest.approx(4)


def test_a_wrong_task_is_refused():
    with pytest.raises(InputError, match="Did you mean 'predict'"):
        chains.leaky_chain("predicts")
    with pytest.raises(InputError, match="takes no rewards"):
        chains.leaky_chain("predict", rewards=[1, 1, 0])


def test_a_chain_plays_as_an_environment():
    env = mdpgym.make_env(MarkovChain([[0, 1, 0], [0, 0, 1], [0, 0, 0]], initial=0))
    assert env.reset(seed=0)[0] == 0
    assert [env.step(0)[:3] for _ in range(2)] == [(1, 0, False), (2, 0, True)]
