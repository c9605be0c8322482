import tracemalloc

import numpy as np
import pytest

import mdpgym
from mdpgym import InputError, read_pomdp
from mdpgym.problems.tiger import tiger

DOORS = """# Two doors.
discount: 0.95
values: reward
states: left right
actions: listen open-left open-right
observations: hear-left hear-right
start: uniform

T: * uniform
T: listen identity
O: * uniform
O: listen
0.75 0.25
0.25 0.75
R: * : * : * : * 10
R: listen : * : * : * -1  # later entries win
R: open-left : left : * : * -100
R: 2 : 1 : * : * -1e2
"""
HEAD = "discount: 0.5\nstates: a b c\nactions: 1\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, **overrides):
        (tmp_path / "model.pomdp").write_bytes(text.encode())
        return read_pomdp(tmp_path / "model.pomdp", **overrides)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        DOORS,
        "\ufeff" + DOORS.replace("\n", "\r\n"),
        DOORS.replace(" ", "\t").replace(":", " : "),
        DOORS.replace(" : ", ":").upper(),
        " ".join(line.partition("#")[0] for line in DOORS.splitlines()),
        DOORS.replace("values: reward", "values: cost")
        .replace("* 10", "* -10")
        .replace("* -1 ", "* 1 ")
        .replace("* -100", "* 100")
        .replace("-1e2", "+1e2"),
        DOORS.replace("T: * uniform", "T: * : * reset"),
        DOORS.replace("R: 2 : 1 : * : * -1e2", "R: 2 : 1\n-100 -100\n-100 -100"),
        DOORS.replace("R: 2 : 1 : * : * -1e2", "R: 2 : 1 : *\n-100 -100."),
        DOORS.replace("T: listen identity", "T: listen : * : * 0\nT: listen : left : left 1\nT: listen : right\n0 1"),
    ],
)
def test_every_way_to_write_a_model_gives_that_model(read, text):
    assert read(text).view().mdp.fingerprint() == tiger(0.75).view().mdp.fingerprint()


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("", [1 / 3] * 3),
        ("start: 0.2 0 .8", [0.2, 0, 0.8]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start include: a 2", [0.5, 0, 0.5]),
        ("start exclude: a", [0, 0.5, 0.5]),
    ],
)
def test_starts_and_a_file_without_observations(read, line, start):
    model = read(f"{HEAD}{line}\nT: 0 : * reset\nR: 0 : a : c 3\nR: 0 : b : * : * 2")
    assert isinstance(model, mdpgym.MDP)
    np.testing.assert_allclose([model.initial, *model.transitions.toarray()], [start] * 4)
    np.testing.assert_allclose(model.rewards[:, 0], [3 * start[2], 2, 0])


def test_a_reward_comes_with_its_own_observation(read):
    env = mdpgym.make_env(read(f"{HEAD}observations: 2\nT: * uniform\nO: * uniform\nR: * : * : * : 1 7"))
    env.reset(seed=0)
    assert {env.step(0)[:2] for _ in range(40)} == {(0, 0), (1, 7)}


def test_overrides(read):
    assert (read(DOORS, discount=0.5).discount, read(DOORS, horizon=3).horizon) == (0.5, 3)
    assert read(DOORS, average=True).mdp.average and read(DOORS, initial="right").initial.tolist() == [0, 1]
    assert read(DOORS.replace("discount: 0.95", ""), discount=0.5).discount == 0.5
    with pytest.raises(InputError, match="Did you mean 'discount'"):
        read(DOORS, discont=0.5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("# Two doors.", "Two doors", "line 1: 'Two' is not a keyword.*comment"),
        ("discount: 0.95", "", "line 1: the file has no discount"),
        ("discount: 0.95", "discount: 1.5", "line 2: The discount is 1.5"),
        ("discount: 0.95", "discount: 0,95", "line 2: .*decimals with a point"),
        ("values: reward", "values: rewards", "line 3: .*Did you mean 'reward'"),
        ("left right\n", "left left\n", "line 4: .*'left' is used twice"),
        ("left right\n", "left, right\n", "line 4: 'left,' cannot name"),
        ("left right\n", "0\n", "line 4: states needs"),
        ("start: uniform", "start: 0.5 0.6", "line 7: start sums to 1.1"),
        ("start: uniform", "start: lef", "line 7: .*Did you mean 'left'"),
        ("start: uniform", "states: 2", "line 7: states is given twice"),
        ("T: * uniform", "", "line 18: the file ends without the row of T for action 'open-left', state 'left'"),
        ("T: listen identity", "T: listen : left identity", "line 10: identity is only for a square"),
        ("0.25 0.75", "0.25 0.65", "line 14: the row of O for action 'listen', state 'right' sums to 0.9"),
        ("0.75 0.25", "1.25 -0.25", "line 13: .*holds -0.25"),
        ("0.25 0.75", "0.25", "line 14: this O entry needs 4 numbers, but has 3"),
        ("0.25 0.75", "0.25 0.75 0", "line 14: the number 0 is one too many"),
        ("0.25 0.75", "0.25 nan", "line 14: .*'nan' is not one"),
        ("R: 2 : 1", "R: 3 : 1", "line 18: There is no action 3"),
        ("* -1e2", "* : * 1", "line 18: R takes at most 4 parts"),
        ("-1e2", "1e999", "line 18: .*larger than"),
        (": * -1e2", ":", "line 18: the file ends"),
    ],
)
def test_a_mistake_is_refused_with_its_line_and_cause(read, old, new, message):
    with pytest.raises(InputError, match=f"model.pomdp, {message}"):
        read(DOORS.replace(old, new, 1))


def test_wildcards_take_no_memory_until_they_are_known_to_fit(read):
    tracemalloc.start()
    with pytest.raises(InputError, match="10,000,000,000 transitions; the limit"):
        read("discount: 0.5 states: 100000 actions: 1 T: * uniform")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    large = read("discount: 0.5 states: 20000 actions: 2 observations: 900 T: * identity O: *:*:5 1 R: *:*:*:* 2")
    assert (large.mdp.rewards == 2).all()


def test_a_damaged_file_loads_or_is_refused_with_its_place(read):
    rng, words = np.random.default_rng(0), DOORS.replace("\n", " \n ").split(" ")
    pool = [*words, "", "", ":", "*", "-1", "0", "1e400", "9" * 30, "²", "٣", "reset", "include", "\0", "T:", "start:"]
    loaded = 0
    for _ in range(400):
        damaged = list(words)
        for place in rng.integers(len(words), size=rng.integers(1, 3)):
            damaged[place] = pool[rng.integers(len(pool))]
        try:
            loaded += read(" ".join(damaged)).n_states > 0
        except InputError as error:
            assert "model.pomdp, line " in str(error)
    assert 0 < loaded < 200


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("tiger.95.POMDP", 19.371365, 19.371375),
        ("1d.POMDP", 1.26034, 1.26036),
        ("shuttle.95.POMDP", 32.889715, 32.889725),
        ("partpainting.POMDP", 3.293595, 3.293605),
        ("4x3.95.POMDP", 1.8898, 1.8902),
    ],
)
def test_the_small_classics_close(data_folder, name, low, high):
    bounds = mdpgym.solve(mdpgym.load(data_folder / "pomdp" / name), tol=1e-3, time_limit=10)
    assert bounds.converged and bounds.upper - bounds.lower <= 1e-3
    assert bounds.lower <= high and low <= bounds.upper


@pytest.mark.slow
@pytest.mark.parametrize(("name", "low", "high"), [("Hallway.pomdp", 0.817, 1.220), ("TagAvoid.pomdp", -7, 0.8265)])
def test_the_large_classics_get_bounds_inside_the_known_ones(data_folder, name, low, high):
    bounds = mdpgym.solve(read_pomdp(data_folder / "pomdp" / name), tol=0.2 if high > 1 else 4.5, time_limit=60)
    assert low <= bounds.lower <= bounds.upper <= high


def test_a_file_of_costs_and_a_malformed_one(data_folder):
    bridge = read_pomdp(data_folder / "pomdp" / "bridge-repair.POMDP")
    assert (bridge.n_actions, bridge.discount, bridge.mdp.rewards[-1, -1]) == (12, 1, -4018)
    with pytest.raises(InputError, match="line 3: values is 'rewards'"):
        read_pomdp(data_folder / "pomdp" / "ejs4.POMDP")


def test_shorthands_cannot_pile_up_without_limit(read, monkeypatch):
    monkeypatch.setattr("mdpgym.formats.pomdp.MAX_TRANSITIONS", 8)
    with pytest.raises(InputError, match="line 7: T has been given 9 cells"):
        read(HEAD + "T: 0 identity\n" * 5)


def test_a_very_long_word_is_refused_in_a_short_line(read):
    for word in ("1" * 200_000 + "x", "1" * 200_000):
        with pytest.raises(InputError, match="line 5") as error:
            read(HEAD + "T: 0 identity\n" + word)
        assert len(str(error.value)) < 300
