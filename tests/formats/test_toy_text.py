import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv, TaxiEnv

from mdpgym import InputError, evaluate, from_gymnasium, solve


@pytest.mark.parametrize(
    ("name", "reported", "discounted"),
    [
        ("FrozenLake-v1", 0.744190288, 0.542025932),
        ("FrozenLake8x8-v1", 0.913220150, 0.414640362),
        ("Taxi-v4", 7.93, 6.327464315),
        ("CliffWalking-v1", -13, -12.247897700),
    ],
)
def test_known_optima(name, reported, discounted):
    assert solve(from_gymnasium(name)).start_value == pytest.approx(reported, abs=1e-9)
    assert solve(from_gymnasium(name, discount=0.99)).start_value == pytest.approx(discounted, abs=1e-9)


def test_frozen_lake_has_three_optima():
    assert solve(from_gymnasium("FrozenLake-v1", discount=1)).start_value == pytest.approx(14 / 17, abs=1e-12)
    unlimited = gymnasium.make("FrozenLake-v1", max_episode_steps=-1)
    assert solve(from_gymnasium(unlimited)).start_value == pytest.approx(14 / 17, abs=1e-12)
    policy = solve(from_gymnasium("FrozenLake-v1", discount=0.99)).policy
    assert evaluate("FrozenLake-v1", policy).start_value == pytest.approx(0.740165, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [("CliffWalkingSlippery-v1", {}), ("Taxi-v4", {"is_rainy": True}), ("FrozenLake-v1", {"success_rate": 0.8})],
)
def test_the_real_environment_pays_what_is_scored(name, options):
    env = gymnasium.make(name, **options)
    solution = solve(from_gymnasium(env))
    returns = np.zeros(300)
    for episode in range(len(returns)):
        state, time, ended = env.reset(seed=episode)[0], 0, False
        while not ended:
            action = solution.policy[time, state] if solution.mdp.horizon else solution.policy[state]
            state, reward, terminated, truncated, _ = env.step(int(action))
            returns[episode] += reward
            time, ended = time + 1, terminated or truncated
    assert abs(returns.mean() - solution.start_value) <= 4 * returns.std() / len(returns) ** 0.5 + 1e-2


class SecretlyFickle(TaxiEnv):
    def step(self, action):
        self.fickle_passenger, self.fickle_step = True, self.np_random.random() < 0.3
        try:
            return super().step(action)
        finally:
            self.fickle_passenger = False


class NeverSlips(FrozenLakeEnv):
    def step(self, action):
        outcomes = self.P[self.s][action]
        _, self.s, reward, terminated = outcomes[len(outcomes) // 2]
        return self.s, reward, terminated, False, {}


class PaysMore(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 0.01, *rest


@pytest.mark.parametrize(
    "make", [lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), SecretlyFickle, NeverSlips, PaysMore]
)
def test_a_false_table_is_refused(make):
    with pytest.raises(InputError, match="is false"):
        from_gymnasium(make())


def test_an_environment_with_no_table_is_refused():
    with pytest.raises(InputError, match="no transition table"):
        from_gymnasium("Blackjack-v1")


def test_importing_leaves_the_environment_alone():
    def play(env):
        return [env.step(1)[0] for _ in range(20)]

    imported, untouched = gymnasium.make("FrozenLake8x8-v1"), gymnasium.make("FrozenLake8x8-v1")
    imported.reset(seed=3), untouched.reset(seed=3)
    from_gymnasium(imported)
    assert play(imported) == play(untouched)


def test_a_table_changed_after_an_import_is_read_again():
    env = gymnasium.make("FrozenLake-v1")
    from_gymnasium(env)
    env.unwrapped.P[0][0] = [(1.0, 15, 1.0, True)]
    assert solve(from_gymnasium(env)).start_value == 1
