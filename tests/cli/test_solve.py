import csv
import json
import shutil

import gymnasium
import pytest
from support.model_files import EXAMPLES
from typer.testing import CliRunner

from mdpgym import InputError
from mdpgym.cli.app import app


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def solved(*arguments):
    return json.loads(
        run("solve", *arguments, "--json"), parse_constant=lambda word: pytest.fail(f"{word} is not JSON")
    )


def test_the_policy_is_printed_in_the_users_names():
    rows = [line.split() for line in run("solve", EXAMPLES / "maintenance.csv").splitlines()]
    assert [row[:2] for row in rows[-3:]] == [["good", "run"], ["worn", "service"], ["broken", "replace"]]
    assert ["start", "state", "'good'"] in rows


def test_json():
    answer = solved("mdpgym/Economy-v0")
    assert answer["values"] == pytest.approx([-39.84375, -21.09375, -60.9375], abs=answer["error_bound"] + 1e-13)
    assert (answer["policy"], answer["named_policy"]) == ([0, 1, 2], ["tighten", "hold", "stimulate"])


@pytest.mark.parametrize(
    ("arguments", "optimum"),
    [
        (["FrozenLake-v1"], 0.744190288),
        (["FrozenLake-v1", "--discount", 0.99], 0.542025932),
        (["FrozenLake-v1", "--discount", 1], 14 / 17),
        (["FrozenLake-v1", "--set", "is_slippery=false", "--horizon", 5], 0),
        (["Taxi-v4"], 7.93),
        (["mdpgym/Inventory-v0", "--horizon", 3, "--discount", 1], 67 / 16),
        (["mdpgym/Inventory-v0", "--average"], 97 / 44),
        (["mdpgym/Cliff-v0", "--set", "size=20"], -21),
        ([EXAMPLES / "quiz.csv", "--set", "initial=last question"], 300),
        ([EXAMPLES / "weather.csv", "--set", "task=predict"], 11 / 21),
    ],
)
def test_objectives_and_settings(arguments, optimum):
    assert solved(*arguments)["start_value"] == pytest.approx(optimum, abs=1e-8)


def test_infinities_are_valid_json():
    answer = solved("mdpgym/Economy-v0", "--discount", 1)
    assert (answer["start_value"], answer["values"]) == ("-inf", ["-inf"] * 3)


def test_a_chain():
    answer = solved(EXAMPLES / "weather.csv")
    assert answer["long_run_distribution"] == pytest.approx([10 / 21, 6 / 21, 5 / 21])
    assert "sunny   0.476190476" in run("solve", EXAMPLES / "weather.csv")


def test_hidden_state_gets_bounds(tmp_path):
    answer = solved("mdpgym/Tiger-v0")
    assert answer["lower"] <= 19.3713684 <= answer["upper"] + 1e-7
    assert abs(answer["start_value"] - 19.3713684) <= answer["error_bound"] + 1e-7 < 1e-3
    assert "between 19.37" in run("solve", "mdpgym/Tiger-v0")
    with pytest.raises(InputError, match="no table"):
        run("solve", "mdpgym/Tiger-v0", "--csv", tmp_path / "policy.csv")


def test_the_csv_has_every_time_step(tmp_path):
    run("solve", EXAMPLES / "house_sale.json", "--csv", path := tmp_path / "policy.csv")
    rows = list(csv.DictReader(path.read_text().splitlines()))
    assert [row["action"] for row in rows if row["state"] == "fair"] == ["wait"] * 3 + ["accept"] * 3


def test_names_stay_text_in_the_csv_and_the_terminal(tmp_path):
    (model := tmp_path / "model.csv").write_text("s,a,next,p,r\n=a\x1b[2J,@go,end,1,2\n=a\x1b[2J,+too,end,1,2\n")
    printed = run("solve", model, "--set", "terminal=end", "--csv", tmp_path / "policy.csv")
    assert "'=a\\x1b[2J'" in printed
    assert (tmp_path / "policy.csv").read_text().splitlines()[1:] == ["'=a\x1b[2J,'@go,2.0,'+too", "end,,0.0,"]


def test_no_file_is_replaced_unasked(tmp_path):
    model, other = shutil.copy(EXAMPLES / "quiz.csv", tmp_path), tmp_path / "other.csv"
    other.write_text("mine")
    with pytest.raises(InputError, match="the model itself"):
        run("solve", model, "--csv", model, "--force")
    with pytest.raises(InputError, match="--force"):
        run("solve", model, "--csv", other)
    assert other.read_text() == "mine"
    run("solve", model, "--csv", other, "--force")
    assert other.read_text().startswith("state,action,value")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "mdpgym/Economi-v0"], "Did you mean 'mdpgym/Economy-v0'"),
        (["solve", "mdpgym/Maze-v0", "--set", "size"], "not a parameter and its value"),
        (["solve", "mdpgym/Maze-v0", "--average", "--discount", 0.5], "Keep one objective"),
        (["solve", "mdpgym/Tagging-v0"], "plays data"),
        (["list", "mdpgym/Mace-v0"], "mdpgym/Maze-v0"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments)


def test_list():
    listed = run("list")
    assert all(name in listed for name in gymnasium.registry if name.startswith("mdpgym/"))
    assert "q-learning" in listed
    assert "size=10, cost=0.01" in run("list", "DeepSea")


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        (
            "FrozenLake8x8-v1",
            ["size 64 states, 4 actions", "time limit 200 steps", "action masks no", "map_name='8x8'"],
        ),
        ("mdpgym/Tiger-v0", ["hidden state yes"]),
        ("mdpgym/Gambler-v0", ["action masks yes", "hidden state no"]),
    ],
)
def test_list_describes_whatever_can_be_scored(name, lines):
    text = " ".join(run("list", name).split())
    assert [line for line in lines if line not in text] == []


def test_a_hidden_cost_that_never_ends_is_minus_infinity(tmp_path):
    head = "discount: 1\nvalues: cost\nstates: 2\nactions: 1\nobservations: 1\n"
    (path := tmp_path / "wear.pomdp").write_text(head + "T: 0 uniform\nO: 0 uniform\nR: 0 : 1 : * : * 5\n")
    assert "-inf from the start" in (text := run("solve", path)) and "--discount" in text
    assert solved(path)["start_value"] == "-inf"
