"""YAML, JSON and .npz, saving, and what holds for every reader."""

import io
import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support.model_files import EXAMPLES, meaning

import mdpgym
from mdpgym import MDP, InputError, MarkovChain, load, save, solve
from mdpgym.formats import npz
from mdpgym.formats.yaml_text import parse_yaml

YAML = (EXAMPLES / "maintenance.yaml").read_text()
ODD_NAMES = ["=1+1", "no", 'a,"b"; c', "007", "née", "NO", "<<", "-3", "#1", "discount"]


def odd_mdp():
    generator = np.random.default_rng(0)
    transitions = generator.dirichlet(np.ones(10), (10, 3)) * (generator.random((10, 3, 10)) < 0.5)
    mask = (generator.random((10, 3)) < 0.7) | [False, True, False]
    names = {"states": ODD_NAMES, "actions": ["forbidden", "@x", "1.250"]}
    options = {"mask": mask, "terminal": [3, 4], "terminal_reward": "pay", "may_stop": True, "horizon": 7}
    rewards = np.round(generator.normal(size=(10, 3)), 3) + 2
    return MDP(transitions, rewards, initial=generator.dirichlet(np.ones(10)), discount=0.9, **names, **options)


MODELS = {
    "odd": odd_mdp,
    "grid": lambda: mdpgym.model_of("mdpgym/Grid4x3-v0"),
    "average": lambda: mdpgym.model_of("mdpgym/RiverSwim-v0"),
    "chain": lambda: MarkovChain(odd_mdp().transitions[1::3], "no", may_stop=True, states=ODD_NAMES),
    "numbered chain": lambda: MarkovChain([[0, 1], [1, 0]], initial=[0.25, 0.75]),
    "one state": lambda: MarkovChain([[1]]),
}


@pytest.mark.parametrize("suffix", [".csv", ".yaml", ".json", ".npz"])
@pytest.mark.parametrize("name", MODELS)
def test_what_is_saved_comes_back(tmp_path, name, suffix):
    model = MODELS[name]()
    save(model, path := tmp_path / f"model{suffix}")
    assert meaning(load(path)) == meaning(model)
    assert list(map(str, load(path).states)) == list(map(str, model.states))
    assert list(tmp_path.iterdir()) == [path]


def test_a_saved_table_holds_no_formula(tmp_path):
    save(odd_mdp(), tmp_path / "model.csv")
    assert "'=1+1,'@x" in (text := (tmp_path / "model.csv").read_text("utf-8"))
    assert "\n=" not in text
    assert ",=" not in text


@pytest.mark.parametrize("name", ["Blackjack", "DeepSea", "AccessControl", "Gambler"])
def test_npz_is_exact(tmp_path, name):
    mdp = mdpgym.model_of(f"mdpgym/{name}-v0")
    save(mdp, tmp_path / "model.npz")
    back = load(tmp_path / "model.npz")
    assert (back.fingerprint(), back.states, back.actions) == (mdp.fingerprint(), mdp.states, mdp.actions)
    assert all(np.array_equal(value, vars(back.layout)[key]) for key, value in vars(mdp.layout).items())
    assert load(tmp_path / "model.npz", discount=0.5).discount == 0.5


@pytest.mark.parametrize("by_state", [False, True])
def test_a_pomdp_is_saved(tmp_path, by_state):
    pomdp = mdpgym.model_of("mdpgym/Tiger-v0")
    pomdp = mdpgym.POMDP(pomdp.mdp, [[0.7, 0.3], [0.1, 0.9]]) if by_state else pomdp
    save(pomdp, tmp_path / "model.npz")
    back = load(tmp_path / "model.npz")
    assert (back.view().mdp.fingerprint(), back.observations) == (pomdp.view().mdp.fingerprint(), pomdp.observations)


def test_a_model_saved_in_format_1_still_loads():
    mdp = load(Path(__file__).with_name("model_v1.npz"))
    assert solve(mdp).start_value == pytest.approx(0.705308, abs=1e-6)
    assert (mdp.states[0], mdp.layout.tiles[1]) == ((0, 0), ".#.X")


def test_a_users_own_arrays(tmp_path):
    forest = mdpgym.model_of("mdpgym/Forest-v0")
    np.savez(
        path := tmp_path / "own.npz", P=forest.transitions.toarray().reshape(3, 2, 3), R=forest.rewards, discount=0.9
    )
    assert solve(load(path)).values == pytest.approx(solve(forest).values)
    np.savez(path, P=np.full((2, 2, 2), 0.5), R=[1, 2])
    with pytest.raises(InputError, match="action_first"):
        load(path, discount=0.5)


def test_the_examples():
    assert meaning(load(EXAMPLES / "maintenance.yaml")) == meaning(load(EXAMPLES / "maintenance.csv"))
    assert solve(load(EXAMPLES / "quiz.csv")).start_value == pytest.approx(0.8 * 0.5 * 300)
    worth = 0.0
    for _ in range(6):
        worth = np.maximum([180, 200, 240], worth - 5) @ [0.5, 0.3, 0.2]
    assert solve(load(EXAMPLES / "house_sale.json")).start_value == pytest.approx(worth)
    assert load(EXAMPLES / "weather.csv").stationary_distribution() == pytest.approx(np.array([10, 6, 5]) / 21)


def test_a_file_works_where_an_id_does():
    path = EXAMPLES / "maintenance.csv"
    assert mdpgym.evaluate(str(path), ["run", "service", "replace"]).start_value == pytest.approx(100_400 / 73)
    assert mdpgym.make_vec_env(path, 2).reset()[0].tolist() == [0, 0]
    assert mdpgym.make_env(path, encoding="one-hot").reset()[0].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("next: broken}", "next: brokn}", "line 12: the next state 'brokn'.*Did you mean 'broken'"),
        ("    run: forbidden\n", "", "line 16: state 'broken' lacks action 'run'.*'run: forbidden'"),
        ("good: 0.8", "good: 0.7", "line 13: the probabilities .* sum to 0.9"),
        ("{reward: 40", "{rewrd: 40", "line 7: there is no key 'rewrd' here. Did you mean 'reward'"),
        ("reward: 40, ", "", "line 7: .* needs both"),
        ("reward: 40", "reward: lots", "line 7: the reward is 'lots'"),
        ("discount: 0.95", "discount: 95", "line 2: The discount is 95"),
        ("discount: 0.95", "format: 2", "line 2: .*format 1 only"),
        ("discount: 0.95", "", "needs an objective"),
        ("  broken:\n", "  worn:\n", "line 15: .*duplicate key"),
        ("reward: 40", "reward: !!python/object/apply:os.getcwd []", "line 7: this is not valid YAML"),
    ],
)
def test_yaml_errors_name_the_line(tmp_path, old, new, message):
    (tmp_path / "model.yaml").write_text(YAML.replace(old, new))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model.yaml")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"chain": {"a": {"b": 1}}}', "at 'chain' > 'a' > 'b': the next state 'b' is not a state"),
        (b'{"chain": {"a": "a", "a": "a"}}', "'a' is repeated"),
        (b'{\n"chain": }', "line 2: this is not valid JSON"),
        (b'{"chain": {"a": {"a": NaN}}}', "not a finite number"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{\n"caf\xe9": 1}', "line 2: this is not UTF-8"),
    ],
    ids=range(6),
)
def test_json_errors(tmp_path, content, message):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "model.json")


def test_yaml_gives_data_and_lines():
    document = parse_yaml("rate: 1e-3\nitems:\n  - no\n  - {steps: 50_000}", "file")
    assert document.data == {"rate": 0.001, "items": ["no", {"steps": 50_000}]}
    assert document.place("items", 1, "absent") == "file, line 4"


def test_wrong_kinds_of_file(tmp_path):
    for name, message in (("model.xlsx", "Save the sheet as CSV"), ("absent.csv", "There is no file")):
        with pytest.raises(InputError, match=message):
            load(tmp_path / name)
    with pytest.raises(InputError, match=r"save as \.npz"):
        save(odd_mdp(), tmp_path / "model.txt")
    with pytest.raises(InputError, match="alike"):
        save(MarkovChain(np.eye(2), states=[1, "1"]), tmp_path / "model.csv")
    np.savez(tmp_path / "pickled.npz", P=np.array([print], dtype=object), R=[0])
    with pytest.raises(InputError, match="Object arrays cannot be loaded"):
        load(tmp_path / "pickled.npz")


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_files_that_declare_too_much_are_refused_under_a_memory_cap(tmp_path):
    levels = [f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]" for level in range(1, 30)]
    (tmp_path / "bomb.yaml").write_text("\n".join(["a0: &a0 x", *levels]))
    (tmp_path / "itself.yaml").write_text("chain: &a {a: *a}")
    np.lib.format.write_array_header_1_0(
        head := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**9,)}
    )
    with zipfile.ZipFile(tmp_path / "states.npz", "w") as archive:
        archive.writestr("initial.npy", head.getvalue())
    arrays = npz.to_arrays(odd_mdp())
    header = json.loads(arrays["header"].tobytes()) | {"n_actions": 10**9}
    np.savez(tmp_path / "actions.npz", **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with (tmp_path / "long.csv").open("wb") as file:
        file.truncate(10**9)
    rows = "".join(f"\ns{k},a{k},s{k},1,0" for k in range(8000))
    (tmp_path / "pairs.csv").write_text(f"state,action,next,probability,reward{rows}")
    program = """
import pathlib, resource, sys
from mdpgym import InputError, load
used = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 50_000_000,) * 2)
for path in sys.argv[1:]:
    try:
        load(path)
    except InputError as error:
        print(error)
"""
    command = [sys.executable, "-c", program, *tmp_path.iterdir()]
    messages = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.splitlines()
    assert [("limit" in message or "levels deep" in message) for message in messages] == [True] * 6


def assert_loads_or_is_refused(path):
    try:
        model = load(path)
    except InputError as error:
        assert str(error).startswith(str(path))
        assert len(str(error).splitlines()) == 1
    else:
        rows = model.view().mdp.rows
        sums = np.bincount(np.repeat(np.arange(rows.mask.size), np.diff(rows.indptr)), rows.probability, rows.mask.size)
        assert sums == pytest.approx(1.0 * rows.mask.ravel())


PIECES = [
    *",;\t\n\r\"':{}[]-#&*!|%/0.e ",
    "",
    "\x00",
    "\ud800",
    "1e999",
    "nan",
    "true",
    "null",
    "forbidden",
    "*a",
    "9" * 400,
]
SAMPLES = [*(path.name for path in sorted(EXAMPLES.iterdir())), "chain.yaml", "chain.json"]


@pytest.mark.parametrize("rounds", [60, pytest.param(600, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_text_loads_or_is_refused(tmp_path, name, rounds):
    chain = '{"initial": "a", "chain": {"a": {"a": 0.5, "b": 0.5}, "b": "c", "c": {}}}'
    original, generator = chain if name.startswith("chain") else (EXAMPLES / name).read_text(), random.Random(rounds)
    for _ in range(rounds):
        text = original
        for _ in range(generator.randint(1, 3)):
            cut, other = generator.randint(0, len(text)), generator.randint(0, len(text))
            piece = generator.choice([generator.choice(PIECES), text[other : other + generator.randint(1, 30)]])
            text = text[:cut] + piece + text[cut + generator.choice([0, 1, 1, 5, 40, 999]) :]
        (tmp_path / name).write_bytes(text.encode(errors="surrogatepass"))
        assert_loads_or_is_refused(tmp_path / name)


@pytest.mark.parametrize("rounds", [60, pytest.param(600, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["grid", "chain", "pomdp"])
def test_damaged_npz_loads_or_is_refused(tmp_path, name, rounds):
    original = npz.to_arrays(MODELS[name]() if name in MODELS else mdpgym.model_of("mdpgym/Tiger-v0"))
    generator, path = random.Random(rounds), tmp_path / "model.npz"
    oddities = [-1, 0, 1, 2**31, 1e300, np.nan, np.inf, "x", True, None, [], [[1]], {"x": 1}, 1j]
    for _ in range(rounds):
        arrays, key, odd = dict(original), generator.choice(list(original)), generator.choice(oddities)
        if key == "header":
            header = json.loads(arrays[key].tobytes())
            header[generator.choice(list(header))] = odd
            arrays[key] = np.frombuffer(json.dumps(header, default=str).encode(), np.uint8)
        else:
            array = arrays[key]
            items = array.ravel().tolist()
            items[generator.randrange(len(items))] = odd if np.isscalar(odd) else None
            spoilt = np.array(items).reshape(array.shape)
            arrays[key] = generator.choice([spoilt, spoilt, array[1:], array[::-1], array[None], np.array(odd)])
        (np.savez_compressed if generator.random() < 0.5 else np.savez)(path, **arrays)
        if generator.random() < 0.4:
            content = bytearray(path.read_bytes())
            content[generator.randrange(len(content))] = generator.randrange(256)
            path.write_bytes(content[: generator.choice([None, None, None, len(content) // 2])])
        assert_loads_or_is_refused(path)
