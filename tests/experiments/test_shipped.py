import runpy
import shutil
from pathlib import Path

import pytest
from support.experiments import run  # noqa: F401

import mdpgym
from mdpgym.experiments.config_reading import read_config

# ruff: noqa: F811
pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_config_runs(run, config, request):
    if config.stem == "treebank":  # it names a corpus that users download
        Path("ud").symlink_to(request.getfixturevalue("data_folder").resolve() / "ud")
        config = shutil.copy(config, ".")
    envs = read_config(config)[0].envs
    shorter = ["seeds=1", "checkpoints=1", *(f"envs.{number}.steps=600" for number in range(len(envs)))]
    saved = mdpgym.run_experiment(config, overrides=shorter)
    assert not saved.failures
    assert not saved.missing
    final = saved.table[saved.table.checkpoint == 1]
    assert (final.step >= 600).all()
    assert final.value.notna().all()


def test_the_quickstart_agents_learn(tmp_path):
    table = mdpgym.run_experiment(ROOT / "configs/quickstart.yaml", tmp_path).table
    medians = table[table.checkpoint == 20].groupby(["env", "agent"])[["solved", "score"]].median()
    assert medians.solved["mdpgym/Economy-v0"].tolist() == [1, 1, 1]
    assert medians.score["FrozenLake-v1", "q-learning"] >= 0.9
    assert medians.score["FrozenLake-v1"].min() > 0.5
    assert (tmp_path / "report.html").exists()


def test_the_comparison_script_finds_the_optimum(capsys):
    runpy.run_path(str(ROOT / "scripts/compare_agents.py"))
    economy = capsys.readouterr().out.partition("FrozenLake")[0]
    assert economy.count("gap 0.0000") == 3


def test_the_example_agent_gains_from_its_bonus(run):
    results = runpy.run_path(str(ROOT / "scripts/own_agent.py"), run_name="__main__")["results"]
    gaps = results[results.checkpoint == 20].groupby("agent").gap.median()
    assert gaps["CuriousAgent bonus=20"] < 0.01 < gaps["CuriousAgent bonus=0"]
