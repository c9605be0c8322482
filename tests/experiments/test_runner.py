import errno
import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from support.experiments import ECONOMY, contents, run  # noqa: F401
from support.own_agents import Careless, Derived, Fixed, Idle, Troubled
from typer.testing import CliRunner

import mdpgym
from mdpgym.cli.app import app
from mdpgym.experiments.files import file_name

# ruff: noqa: F811
SAMPLE = Path(__file__).with_name("run_folder_v1")


def one_state(rewards, **options):
    return mdpgym.MDP(np.ones((1, len(rewards), 1)), [rewards], **options)


class Ending(Fixed):
    """Plays one whole episode, however few steps it is asked for."""

    def learn(self, steps):
        self.env.reset()
        while not any(self.env.step(0)[2:4]):
            pass


def test_rows_hold_exact_values_and_the_regret_of_the_steps_taken(run):
    table = run(envs=[one_state([1.0, 4.0], discount=0.5)], agents=[Fixed], seeds=[7], steps=10, checkpoints=3).table
    assert table[["seed", "step", "checkpoint"]].values.tolist() == [[7, 0, 0], [7, 4, 1], [7, 7, 2], [7, 10, 3]]
    last = table.iloc[-1]
    assert last[["optimum", "uniform", "value", "gap", "score"]].tolist() == pytest.approx([8, 5, 2, 6, -1])
    assert table.regret.tolist() == pytest.approx([0, 12, 21, 30])
    assert not last.solved


def test_regret_goes_by_the_time_step_with_a_horizon(run):
    transitions = np.zeros((2, 2, 2))
    transitions[0, 0, 0] = transitions[0, 1, 1] = transitions[1, :, 1] = 1
    mdp = mdpgym.MDP(transitions, [[1.0, 0.0], [5.0, 5.0]], horizon=3, initial=0)
    last = run(envs=[mdp], agents=[Fixed], seeds=1, steps=30).table.iloc[-1]
    assert last.regret == pytest.approx(10 * last.gap) == 70


def test_a_forbidden_action_has_the_regret_of_what_was_played_for_it(run):
    mdp = one_state([9.0, 1.0, 0.0], discount=0, mask=[[False, True, True]])
    last = run(envs=[mdp], agents=[Fixed], seeds=1, steps=2_000).table.iloc[-1]
    assert last.gap == pytest.approx(0.5)
    assert last.regret == pytest.approx(1_000, abs=80)


def test_step_is_what_was_really_taken(run):
    table = run(agents=[{"algo": Fixed, "params": {"batch": 70}}], seeds=1, steps=100, checkpoints=5).table
    assert table[["step", "checkpoint"]].values.tolist() == [[0, 0], [70, 3], [140, 5]]


def test_an_agent_that_never_steps_has_no_regret(run):
    last = run(agents=[Idle]).table.iloc[-1]
    assert (last.step, np.isnan(last.regret)) == (200, True)
    assert "did not step" in last.note


def test_a_subclass_of_a_built_in_agent_is_counted_like_it(run):
    table = run(agents=["q-learning", Derived]).table.set_index("agent")
    assert table.loc["Derived"].values.tolist() == table.loc["q-learning"].values.tolist()
    assert table.regret.max() > 0


def test_an_agent_that_seeds_nothing_repeats_and_its_seeds_differ(run):
    first, second = run("a", agents=[Careless]).table, run("b", agents=[Careless], seeds=[1]).table
    assert first[first.seed == 1].regret.tolist() == second.regret.tolist() != first[first.seed == 0].regret.tolist()


def test_the_folder_holds_the_table_and_the_final_policies(run):
    saved = run(steps=20_000, agents=["q-learning", {"algo": "sarsa", "params": {"discount": 0.5}}])
    from_csv = pd.read_csv("out/results.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(from_csv, mdpgym.load_results("out"), rtol=1e-14)
    assert [one.discount for one in saved.runs] == [0.9, 0.9, 0.5, 0.5]
    assert saved.runs[0].params["epsilon"] == 0.1
    for one in saved.runs:
        assert mdpgym.evaluate(ECONOMY, one.policy[0]).start_value == pytest.approx(one.columns["value"][-1])


def test_an_environment_with_no_model_is_trained_on_and_scored(run):
    saved = run(envs=["mdpgym/Tagging-v0"], seeds=1, steps=2_000)
    assert saved.table.step.tolist() == [0, 1_000, 2_000]
    assert saved.table.regret.isna().all()
    assert saved.table.value.iloc[-1] > saved.table.value.iloc[0]
    assert (saved.runs[0].discount, saved.runs[0].policy) == (0, None)
    assert saved.runs[0].weights["action_values"].max() == 1


def test_adding_seeds_and_agents_runs_only_what_is_new(run):
    run()
    grown = {"seeds": 3, "agents": ["sarsa", "q-learning"]}
    run(**grown)
    assert run.trained == [0, 1, 2, 2]
    run(**grown)
    assert run.trained == []
    run("unbroken", **grown)
    assert Path("out/results.csv").read_bytes() == Path("unbroken/results.csv").read_bytes()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 300}, "steps was 200, and is now 300"),
        ({"checkpoints": 3}, "checkpoints was 2"),
        ({"envs": [{"id": ECONOMY, "name": ECONOMY, "kwargs": {"rewards": [1, 2, 3]}}]}, "its model has changed"),
        ({"envs": [{"id": ECONOMY, "name": ECONOMY, "kwargs": {"max_episode_steps": 5}}]}, "its model has changed"),
        ({"agents": [{"algo": "q-learning", "params": {"epsilon": 0.2}}]}, "params was {}"),
        ({"agents": [{"algo": "sarsa", "name": "q-learning"}]}, 'algo was "q-learning"'),
        ({"agents": ["sarsa"]}, "agent 'q-learning', which this config leaves out"),
        ({"seeds": [1, 2]}, "seed 0, which this config leaves out"),
    ],
)
def test_a_changed_config_leaves_old_results_alone(run, changes, message):
    before = contents(run().path)
    with pytest.raises(mdpgym.InputError, match=message):
        run(**changes)
    assert contents(Path("out")) == before


def test_changed_code_and_changed_libraries_count_as_changes(run, monkeypatch):
    monkeypatch.syspath_prepend(".")
    source = Path("edited_agent.py")
    source.write_text("from support.own_agents import Fixed\nclass Mine(Fixed): ...\n")
    run(agents=["edited_agent:Mine"])
    source.write_text(source.read_text() + "Mine.speed = 2\n")
    with pytest.raises(mdpgym.InputError, match="its code has changed"):
        run(agents=["edited_agent:Mine"])
    manifest = run("other").path / "manifest.json"
    manifest.write_text(manifest.read_text().replace(f'"numpy": "{np.__version__}"', '"numpy": "1.0"'))
    with pytest.raises(mdpgym.InputError, match=r"results from numpy 1\.0"):
        run("other")


def test_without_a_folder_each_config_finds_its_own_again(run):
    names = [run(None, steps=steps).path.name for steps in (200, 300, 200, 300)]
    assert names == ["mdpgym-Economy-v0", "mdpgym-Economy-v0-2"] * 2
    assert run.trained == []


def test_a_new_folder_says_why_and_trains_only_what_changed(run, capsys):
    old = run(None, agents=["q-learning", Fixed])
    old.runs[1].path.write_bytes(b"damaged")
    before = contents(old.path)
    edited = {"agents": ["q-learning", {"algo": Fixed, "params": {"batch": 70}}]}
    new = run(None, **edited).path
    assert run.trained == [1, 0, 1]
    said = capsys.readouterr().err
    assert "agent 'Fixed' from a different config: params was {}" in said and f"Copied from {old.path}: 1 of" in said
    assert contents(old.path) == before
    assert (new / "results.csv").read_bytes() == (run("fresh", **edited).path / "results.csv").read_bytes()


@pytest.mark.parametrize(("changes", "numpy"), [({"steps": 300}, np.__version__), ({}, "1.0")])
def test_runs_of_another_budget_or_library_are_not_copied(run, changes, numpy):
    manifest = run(None).path / "manifest.json"
    manifest.write_text(manifest.read_text().replace(f'"numpy": "{np.__version__}"', f'"numpy": "{numpy}"'))
    assert run(None, **changes).path != manifest.parent
    assert run.trained == [0, 1]


def test_a_horizon_past_the_registered_limit_is_played_to_its_end(run):
    envs = [{"id": ECONOMY, "kwargs": {"horizon": 150}}]
    last = run(envs=envs, agents=[Ending], seeds=1, steps=1).table.iloc[-1]
    assert last.step == 150


def test_compare_gives_other_keys_to_the_environment(run):
    Path("f.csv").write_text("state,action,next_state,probability,reward\na,go,b,1,1\nb,go,a,1,0\nb,stay,b,1,0\n")
    command = ["compare", "f.csv", "--steps", "10", "--seeds", "1", "--out", "out", "--set", "discount=0.5"]
    with pytest.raises(mdpgym.InputError, match=r"^f\.csv") as refusal:
        CliRunner().invoke(app, command, catch_exceptions=False)
    assert str(refusal.value).count("f.csv") == 1
    command += ["--set", "missing_actions=forbidden", "--set", "checkpoints=1"]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert mdpgym.load_results("out").optimum.tolist() == pytest.approx([(4 / 3 + 2 / 3) / 2] * 2)
    with pytest.raises(mdpgym.InputError, match=r"--set envs\.0\.kwargs\.size=VALUE"):
        mdpgym.run_experiment({"envs": [ECONOMY], "agents": ["sarsa"]}, overrides=["size=3"])


def test_someone_elses_files_are_not_overwritten(run):
    Path("results.csv").write_text("mine")
    with pytest.raises(mdpgym.InputError, match=r"its results\.csv would be overwritten"):
        run(".")
    with pytest.raises(mdpgym.InputError, match="is a file"):
        run("results.csv")
    assert contents(Path()) == {"results.csv": b"mine"}


def test_a_folder_in_use_is_refused(run):
    before = contents(run().path)
    with FileLock("out/.lock"), pytest.raises(mdpgym.InputError, match="Another command is writing"):
        run(seeds=3)
    assert contents(Path("out")) == before


def test_a_full_disk_at_any_write_loses_nothing(run, monkeypatch):
    expected = (run("unbroken").path / "results.csv").read_bytes()
    for writes in range(6):  # the manifest, the config, the environment, two runs and the table
        room = iter(range(writes))

        def fsync(_, room=room):
            if next(room, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
            patch.setattr(os, "fsync", fsync)
            run(str(writes))
        assert (run(str(writes)).path / "results.csv").read_bytes() == expected
        assert len(run.trained) == min(2, 5 - writes)
    assert not list(Path().rglob("*.unfinished"))


def test_a_damaged_run_is_named_by_readers_and_done_again(run):
    saved = run()
    path = saved.runs[1].path
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(mdpgym.InputError, match=r"seed-1\.npz is missing or damaged"):
        mdpgym.load_results("out")
    assert run().table.equals(saved.table)
    assert run.trained == [1]


@pytest.mark.parametrize(
    ("trouble", "message"),
    [("raises", "RuntimeError: no luck"), ("exits", "SystemExit: 0"), ("diverges", "[nan, nan, nan]")],
)
def test_a_failed_run_is_reported_and_tried_again_while_the_rest_finish(run, trouble, message):
    agents = [{"algo": Troubled, "params": {"trouble": trouble, "cure": "cure"}}]
    saved = run(agents=agents, seeds=3)
    assert set(saved.table.seed) == {0, 2}
    assert [(failure.seed, message in failure.error) for failure in saved.failures] == [(1, True)]
    Path("cure").touch()
    assert not run(agents=agents, seeds=3).failures
    assert run.trained == [1]
    assert not list(Path().rglob("*.failed.txt"))


def test_the_commands_set_the_exit_code(run):
    invoke = CliRunner().invoke
    assert (
        invoke(app, ["compare", ECONOMY, "--agents", "q-learning, sarsa", "--steps", "1e2", "--out", "a"]).exit_code
        == 0
    )
    assert mdpgym.load_results("a").groupby("agent").step.max().to_dict() == {"q-learning": 100, "sarsa": 100}
    Path("bad.yaml").write_text(f"envs: {ECONOMY}\nagents: {{algo: 'support.own_agents:Troubled'}}")
    result = invoke(app, ["run", "bad.yaml", "--set", "steps=10", "--set", "agents.0.params.trouble=raises"])
    assert result.exit_code == 1
    assert f"Failed: Troubled on {ECONOMY}, seed 1: RuntimeError: no luck" in result.stderr
    assert len(mdpgym.open_results("results/bad").runs) == 4


def test_names_stay_text_in_the_table_and_in_file_names(run):
    names = ["<b>=x", "=1+1", "../../up", "UP", "up", 'a,"b"', "NA", "日本"]
    saved = run(agents=[{"algo": "q-learning", "name": name} for name in names], seeds=1)
    assert saved.table.agent.unique().tolist() == names
    in_csv = pd.read_csv("out/results.csv", keep_default_na=False).agent.unique().tolist()
    assert in_csv == [f"'{name}" if name.startswith("=") else name for name in names]
    assert len({file_name(name).lower() for name in names}) == len(names)
    assert all(file_name(name).replace("-", "").isalnum() and file_name(name).isascii() for name in names)
    assert os.listdir() == ["out"]  # noqa: PTH208


def test_tensorboard_reads_the_curves(run):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run(seeds=1)
    saved = run(seeds=2, tensorboard=True)
    logs = sorted(Path("out/tensorboard").glob("*/*/seed-*"))
    for one, log in zip(saved.runs, logs, strict=True):
        scalars = events.EventAccumulator(str(log)).Reload().Scalars("exact/value")
        assert [scalar.step for scalar in scalars] == one.columns["step"]
        assert [scalar.value for scalar in scalars] == pytest.approx(one.columns["value"])


def test_a_folder_of_format_version_1_is_read_without_unpickling(monkeypatch):
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, None)
    saved = mdpgym.open_results(SAMPLE)
    assert saved.table.step.tolist() == [0, 5_000, 10_000] * 2
    assert saved.table.value.iloc[-1] == pytest.approx(saved.envs[ECONOMY].optimum) == -40.625
    assert saved.runs[1].policy.tolist() == [np.eye(3).tolist()]
    assert saved.config["steps"] == 10_000
    assert saved.runs[0].extras
    assert saved.envs[ECONOMY].extras


def test_other_versions_and_damaged_folders_are_refused(tmp_path):
    with pytest.raises(mdpgym.InputError, match="is not a run folder"):
        mdpgym.load_results(tmp_path)
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "copy"))
    rng = np.random.default_rng(0)
    for path in [folder / "manifest.json", *folder.rglob("*.npz")]:
        whole = path.read_bytes()
        for position in rng.integers(len(whole), size=25):
            path.write_bytes(whole[:position] + bytes([rng.integers(256)]) + whole[position + 1 :])
            try:
                table = mdpgym.load_results(folder)
            except mdpgym.InputError:
                continue
            assert table.value.isin(mdpgym.load_results(SAMPLE).value).all()
        path.write_bytes(whole)
    (folder / "manifest.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(mdpgym.InputError, match="has format version 2"):
        mdpgym.load_results(folder)
