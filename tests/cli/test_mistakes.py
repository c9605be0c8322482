"""Every failure is one line, with a non-zero exit code."""

import os
import sys

import pytest
from support.model_files import EXAMPLES

import mdpgym
from mdpgym.cli.app import main
from mdpgym.envs.sources import as_env

MODEL = str(EXAMPLES / "maintenance.csv")


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    def command(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["mdpgym", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, capsys.readouterr().err

    return command


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["solve", "Economy"], "Did you mean 'mdpgym/Economy-v0'"),
        (["solve", "FrozenLake-v1", "--set", "desc=3"], "Cannot make FrozenLake-v1, desc=3"),
        (["solve", "FrozenLake-v1", "--set", "map_name=9x9"], "map_name='9x9'"),
        (["solve", "Taxi-v4", "--set", "fickle_passenger=true"], "table of TaxiEnv is false"),
        (["solve", "mdpgym/Economy-v0", "--tol", "1e-30"], "larger tol"),
        (["solve", "mdpgym/Economy-v0", "--set", "x" * 5_000 + "=1"], "has no parameter"),
        (["solve", "mdpgym/Garnet-v0", "--set", "size=1e9"], "limit"),
        (["analyze", "absent.csv"], "There is no file"),
    ],
)
def test_the_cause_is_one_line(command, arguments, cause):
    code, message = command(*arguments)
    assert code == 1
    assert cause in message
    assert message.count("\n") == 1
    assert len(message) < 1_000


@pytest.mark.skipif(os.name == "nt", reason="needs pipes and links")
def test_force_replaces_only_ordinary_files_and_follows_links(command, tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    assert "Name an ordinary file" in command("solve", MODEL, "--csv", "pipe.csv", "--force")[1]
    assert (tmp_path / "pipe.csv").is_fifo()
    (tmp_path / "real.csv").write_text("stale")
    (tmp_path / "link.csv").symlink_to("real.csv")
    assert command("solve", MODEL, "--csv", "link.csv", "--force")[0] == 0
    assert (tmp_path / "link.csv").is_symlink()
    assert (tmp_path / "real.csv").read_text().startswith("state,action")


def test_an_ids_time_limit_does_not_cut_a_horizon_short():
    env = as_env("mdpgym/Economy-v0", horizon=150)
    env.reset(seed=0)
    assert [any(env.step(0)[2:4]) for _ in range(150)] == [False] * 149 + [True]
    assert mdpgym.model_of(env).horizon == 150
