import contextlib
import random
import sys
from pathlib import Path

import pytest
from support.experiments import ECONOMY, SMALL, run  # noqa: F401
from support.own_agents import Fixed

import mdpgym
from mdpgym.experiments.config_reading import read_config
from mdpgym.experiments.plan import contenders_of, problems_of

TEXT = """\
steps: 1e3
seeds: [3, 5]
envs:
  - mdpgym/Economy-v0
  - {id: FrozenLake-v1, kwargs: {map_name: 8x8}, discount: 0.99}
agents:
  - q-learning
  - {algo: sarsa, name: eager, params: {learning_rate: 1e-3}, sweep: {epsilon: [0.1, 0.2]}}
"""
TWO_STATES = "state,action,next_state,probability,reward\na,go,b,1,{reward}\nb,go,a,1,0\na,stay,a,1,0\nb,stay,b,1,0\n"


def written(tmp_path, text):
    (path := tmp_path / "config.yaml").write_text(text, encoding="utf-8")
    return path


def planned(config, overrides=()):
    checked, source = read_config(config, overrides)
    return checked, problems_of(checked, source), contenders_of(checked, source)


def test_a_config_is_expanded_and_named(tmp_path):
    config, problems, contenders = planned(written(tmp_path, TEXT))
    assert (config.steps, config.seeds, config.n_runs) == (1000, [3, 5], 12)
    assert list(problems) == [ECONOMY, "FrozenLake-v1 map_name=8x8 discount=0.99"]
    assert [problem.arena.scorer.optimum for problem in problems.values()] == pytest.approx([-40.625, 0.414640362])
    assert list(contenders) == ["q-learning", "eager epsilon=0.1", "eager epsilon=0.2"]
    assert contenders["eager epsilon=0.2"].params == {"learning_rate": 0.001, "epsilon": 0.2}


def test_the_resolved_config_reads_back_the_same(tmp_path):
    config, _ = read_config(written(tmp_path, TEXT), ["envs.0.history=2"])
    assert read_config(written(tmp_path, config.text()))[0] == config


def test_an_environment_sweeps_its_kwargs_and_its_own_settings():
    sweep = {"size": [2, 3], "history": [None, 2], "steps": [7]}
    problems = planned(SMALL | {"envs": [{"id": "mdpgym/DeepSea-v0", "name": "sea", "sweep": sweep}]})[1]
    arenas = [problem.arena for problem in problems.values()]
    assert list(problems)[1] == "sea size=2 history=2 steps=7"
    assert [arena.env.encoding.space.n for arena in arenas[::2]] == [6, 10]
    assert arenas[1].env.encoding.space.n > 6
    assert {arena.steps for arena in arenas} == {7}


def test_an_algorithm_listed_again_is_named_by_its_parameters():
    agents = ["Q_Learning", {"algo": "q-learning", "params": {"epsilon": 0.5}}]
    assert list(planned(SMALL | {"agents": agents})[2]) == ["q-learning", "q-learning epsilon=0.5"]


def test_files_are_found_beside_the_config(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "two.csv").write_text(TWO_STATES.format(reward=3))
    (tmp_path / "beside_the_config.py").write_text("from support.own_agents import Fixed\nclass Mine(Fixed): ...\n")
    text = "envs: {file: two.csv, discount: 0.5}\nagents: beside_the_config:Mine\n"
    _, problems, contenders = planned(written(tmp_path, text))
    assert problems["two.csv discount=0.5"].arena.scorer.solution.values == pytest.approx([4, 2])
    assert list(contenders) == ["Mine"]


def test_overrides_reach_any_key_by_name_or_number(tmp_path):
    overrides = ["steps=1e5", "seeds=2", "agents.q-learning.params.epsilon=0.3", "envs.1.kwargs.is_slippery=false"]
    config, _ = read_config(written(tmp_path, TEXT), overrides)
    assert (config.steps, config.seeds, config.agents[0].params) == (100_000, [0, 1], {"epsilon": 0.3})
    assert config.envs[1].kwargs == {"map_name": "8x8", "is_slippery": False}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("steps", "give KEY=VALUE"),
        ("step=5", "--set step=5: there is no key 'step' here. Did you mean 'steps'?"),
        ("steps=0", "--set steps=0: steps is 0"),
        ("steps.x=1", "steps is 1000.0, which has no key 'x'"),
        ("agents.eagre.name=x", "Did you mean 'eager'?"),
        ("agents.2.name=x", "'2' does not pick one of the agents"),
        ("seeds=[1,", "not valid YAML"),
    ],
)
def test_a_bad_override_is_named(tmp_path, override, message):
    with pytest.raises(mdpgym.InputError) as error:
        read_config(written(tmp_path, TEXT), [override])
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("steps:", "Steps:", "line 1: there is no key 'Steps' here. Did you mean 'steps'?"),
        ("1e3", "50,000", "line 1: steps is '50,000'. Give a whole number."),
        ("1e3", "true", "line 1: steps is True"),
        ("[3, 5]", "[3, 3]", "line 2: seeds is [3, 3]. A seed that is repeated"),
        ("[3, 5]", "1e12", "line 2: seeds is 1000000000000.0. Give a count from 1 to 100,000"),
        ("[3, 5]", "1e5\nsweep: {}", "line 3: there is no key 'sweep' here. Put it inside the entry"),
        ("agents:", "agent:", "Did you mean 'agents'?"),
        ("Economy", "Econmy", "line 4: mdpgym/Econmy-v0: There is no environment"),
        ("kwargs: {map_name: 8x8}", "map_name: 8x8", "Parameters go under `kwargs`."),
        ("id: FrozenLake-v1", "name: x", "line 5: entry 2 of envs is"),
        ("0.99", "99", "line 5: discount is 99"),
        ("discount: 0.99", "history: {ordr: 2}", "Did you mean 'order'?"),
        ("discount: 0.99", "sweep: {discount: [2]}", "line 5: discount is 2"),
        ("- q-learning", "- q-lerning", "line 7: agent 1: There is no agent 'q-lerning'. Did you mean 'q-learning'?"),
        ("- q-learning", "- no_such_module:Agent", "Cannot import no_such_module:Agent"),
        ("- q-learning", "- pathlib:Path", "Path has no method 'learn'"),
        ("- q-learning", "- name: x", "line 7: the key 'algo' is missing."),
        ("learning_rate", "learnin_rate", "line 8: eager epsilon=0.1: Sarsa has no parameter 'learnin_rate'. Did you"),
        ("learning_rate", "seed", "'seed' is set by the experiment"),
        ("[0.1, 0.2]", "[0.1, 0.1]", "two entries have this name"),
        ("[0.1, 0.2]", "0.1", "line 8: epsilon is 0.1. Give a valid list."),
        ("[0.1, 0.2]", "&a [0,1,2,3,4,5,6,7,8,9], b: *a, c: *a, d: *a, e: *a, f: *a", "the limit is 1,000,000"),
        (TEXT, "- 1", "is not a config"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place(tmp_path, old, new, message):
    with pytest.raises(mdpgym.InputError) as error:
        planned(written(tmp_path, TEXT.replace(old, new)))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"envs": [ECONOMY, {"id": ECONOMY, "kwargs": {"encoding": "one-hot"}}]}, "q-learning on .*one-hot: A tabular"),
        ({"agents": ["sarsa", {"algo": "psrl", "params": {"prior_count": -1}}]}, "psrl on .*: prior_count is -1"),
        ({"agents": [{"algo": Fixed, "params": {"acton": 1}}]}, "Did you mean 'action'"),
    ],
)
def test_what_cannot_run_is_refused_before_anything_is_trained_or_written(run, changes, message):  # noqa: F811
    with pytest.raises(mdpgym.InputError, match=message):
        run(**changes)
    assert not run.trained
    assert not Path("out").exists()


def test_asking_for_ppo_without_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ImportError, match="pip install"):
        contenders_of(*read_config(SMALL | {"agents": ["ppo"]}))


def test_any_damage_to_a_config_is_an_input_error(tmp_path):
    rng = random.Random(0)
    pieces = ["[]", "{}", "null", "-1", ".nan", ".inf", "1e400", "true", "2024-01-01", "[[1]]", "{1: 2}", "''", "~: ~"]
    pieces += ["!!set {a}", "!!binary aGk=", ":", "\n", "- ", "a.b", '"\\0"', '"\\ud800"', "history", "sweep", "file"]
    words = TEXT.replace(",", " ,").replace("}", " }").replace("{", "{ ").replace("\n", " \n").split(" ")
    refused = 0
    for _ in range(150):
        changed = list(words)
        position = rng.choice([number for number, word in enumerate(words) if word.strip("\n-,{}")])
        changed[position] = rng.choice(pieces) + ":" * changed[position].endswith(":")
        refused += 1
        with contextlib.suppress(mdpgym.InputError):
            config, source = read_config(written(tmp_path, " ".join(changed)))
            assert all(contender.identity() for contender in contenders_of(config, source).values())
            assert config.text()
            refused -= 1
    assert 75 < refused < 150
