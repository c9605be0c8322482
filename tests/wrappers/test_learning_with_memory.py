from pathlib import Path

import gymnasium
import pytest

import mdpgym

pytestmark = pytest.mark.slow


def test_the_memory_config_needs_its_longest_window(tmp_path):
    mdpgym.run_experiment(
        Path(__file__).parents[2] / "configs" / "memory.yaml", tmp_path, overrides=["seeds=1"], jobs=1
    )
    final = mdpgym.load_results(tmp_path).groupby(["env", "agent"], observed=True).tail(1)
    enough = final.env.astype(str).str.endswith("history=3")
    assert len(final) == 12 and (final.optimum_kind == "exact").all() and (final.value_kind == "exact").all()
    assert final.solved[enough].all() and (final.score[~enough] < 0.5).all()


def test_ppo_learns_from_beliefs():
    from stable_baselines3 import PPO

    envs = mdpgym.BeliefWrapper(mdpgym.make_sb3_env(gymnasium.make("mdpgym/TMaze-v0"), 8))
    found = mdpgym.evaluate(envs, PPO("MlpPolicy", envs, n_steps=64, gamma=0.95, seed=0).learn(10_000))
    assert found.kind == "estimate" and abs(found.start_value - 4 * 0.95**3) <= found.error_bound < 0.01
