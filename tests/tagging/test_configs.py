"""The two ready experiments, shortened."""

import shutil
from pathlib import Path

import pytest

from mdpgym.experiments.runner import run_experiment

CONFIGS = Path(__file__).parents[2] / "configs"
pytestmark = pytest.mark.slow


def final_rows(saved):
    return saved.table[saved.table.checkpoint == saved.table.checkpoint.max()]


def test_agents_learn_both_rewards_on_the_built_in_model(tmp_path):
    pytest.importorskip("sb3_contrib")
    saved = run_experiment(CONFIGS / "tagging.yaml", tmp_path, jobs=1, overrides=["seeds=1", "checkpoints=1"])
    final = final_rows(saved)
    assert len(final) == 4 and final.score.between(0.8, 1).all()


def test_ppo_beats_the_most_frequent_tag_on_a_treebank_by_four_points(tmp_path, data_folder):
    pytest.importorskip("stable_baselines3")
    config = shutil.copy(CONFIGS / "treebank.yaml", tmp_path)
    shutil.copytree(data_folder / "ud", tmp_path / "ud", copy_function=shutil.copyfile)
    saved = run_experiment(config, tmp_path / "run", jobs=1, overrides=["seeds=1", "checkpoints=1", "steps=150000"])
    assert final_rows(saved).value.item() > 0.8612 + 0.04
    assert "Viterbi" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
