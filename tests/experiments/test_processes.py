"""The real command, with real workers, killed for real. The cluster listens on 127.0.0.1 alone."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import mdpgym

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
CONFIG = """\
steps: 1000
seeds: 4
checkpoints: 2
envs: [mdpgym/Economy-v0]
agents: [q-learning, psrl, {{algo: "own_agents:Waiting", params: {{gate: "{gate}"}}}}, {more}]
"""


@contextmanager
def started(folder, *arguments):
    with subprocess.Popen(
        [sys.executable, "-m", *arguments], cwd=folder, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def command(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "mdpgym", *arguments], cwd=folder, capture_output=True, text=True, timeout=280
    )


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def waiting_worker(folder, process):
    eventually(lambda: list(folder.glob("*.pid")) or process.poll() is not None)
    assert process.poll() is None, process.stderr.read()
    return int(next(folder.glob("*.pid")).stem)


def is_running(pid):
    psutil = pytest.importorskip("psutil")
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def prepared(folder, more=""):
    shutil.copy(ROOT / "tests/support/own_agents.py", folder)
    (folder / "config.yaml").write_text(CONFIG.format(gate=folder.as_posix(), more=more))
    return folder


def results(folder, out):
    return (folder / out / "results.csv").read_bytes()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = prepared(tmp_path_factory.mktemp("unbroken"))
    (folder / "open").touch()
    assert command(folder, "run", "config.yaml", "--out", "out", "--jobs", "1").returncode == 0
    return results(folder, "out")


@pytest.mark.parametrize("how", ["kill", "ctrl-c"])
def test_a_stopped_command_resumes_to_the_same_results(tmp_path, unbroken, how):
    arguments = ("run", "config.yaml", "--out", "out", "--jobs", "2")
    with started(prepared(tmp_path), "mdpgym", *arguments) as process:
        worker = waiting_worker(tmp_path, process)
        eventually(lambda: len(list(tmp_path.glob("out/runs/*/*/*.npz"))) == 11)
        if how == "kill":
            second = command(tmp_path, *arguments)
            assert second.returncode == 1
            assert "Another command is writing" in second.stderr
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
            said = process.communicate(timeout=30)[1]
            assert (process.returncode, "Traceback" in said, "resumes" in said) == (130, False, True)
        eventually(lambda: not is_running(worker))
    assert mdpgym.open_results(tmp_path / "out").missing == 1
    (tmp_path / "open").touch()
    resumed = command(tmp_path, *arguments)
    assert (resumed.returncode, "11 are done" in resumed.stderr) == (0, True)
    assert results(tmp_path, "out") == unbroken


def test_a_dead_worker_takes_only_its_own_run(tmp_path):
    agents = 'agents=[{algo: "own_agents:Troubled", params: {trouble: dies}}, q-learning]'
    done = command(prepared(tmp_path), "run", "config.yaml", "--jobs", "1", "--set", agents)
    assert (done.returncode, "seed 1: Its worker died" in done.stderr) == (1, True)
    assert len(mdpgym.open_results(tmp_path / "results/config").runs) == 7
    assert (tmp_path / "results/config/report.html").exists()


def test_one_job_two_jobs_and_a_cluster_that_loses_a_worker_agree(tmp_path):
    pytest.importorskip("distributed")
    pytest.importorskip("stable_baselines3")
    (home := tmp_path / "home").mkdir()
    (away := tmp_path / "away").mkdir()  # where the workers live, without the config or the agent's module
    prepared(home, more="ppo, dqn")
    card, quiet = (
        away / "scheduler.json",
        ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
    )
    with ExitStack() as stack:
        stack.enter_context(
            started(away, "distributed.cli.dask_scheduler", "--port", "0", "--scheduler-file", card, *quiet)
        )
        eventually(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        options = (address, "--nthreads", "2", "--no-nanny", "--local-directory", away, *quiet)
        workers = [stack.enter_context(started(away, "distributed.cli.dask_worker", *options)) for _ in range(2)]
        client = stack.enter_context(
            started(home, "mdpgym", "run", "config.yaml", "--out", "far", "--cluster", address)
        )
        victim = waiting_worker(home, client)
        next(worker for worker in workers if worker.pid == victim).kill()
        (home / "open").touch()
        said = client.communicate(timeout=200)[1]
        assert client.returncode == 0, said
    for jobs in "12":
        assert command(home, "run", "config.yaml", "--out", jobs, "--jobs", jobs).returncode == 0
    assert results(home, "far") == results(home, "1") == results(home, "2")
    assert len(mdpgym.open_results(home / "far").runs) == 20
