"""Published figures, closed forms and independent simulators."""

import functools
import itertools

import gymnasium
import numpy as np
import pytest
from pytest import approx

import mdpgym
from mdpgym import InputError, evaluate, solve


def model(name, **parameters):
    return mdpgym.model_of(gymnasium.make(f"mdpgym/{name}-v0", **parameters))


def uniform(mdp):
    return np.full(mdp.mask.shape, 1 / mdp.n_actions)


def test_forest():
    assert solve(model("Forest")).values == approx([26.244, 29.484, 33.484], abs=1e-7)


def test_gambler():
    assert solve(model("Gambler")).values[[25, 50, 75]] == approx([0.16, 0.4, 0.64], abs=1e-9)


def test_gambler_with_a_kind_coin_stakes_one_at_a_time():
    ratio = 0.4 / 0.6
    ruin = (1 - ratio ** np.arange(10)) / (1 - ratio**10)
    assert solve(model("Gambler", goal=10, win=0.6)).values[:10] == approx(ruin, abs=1e-9)


def test_car_rental():
    mdp = model("CarRental")
    assert solve(mdp).values[mdp.states.index((0, 0))] == approx(421.41406, abs=5e-6)


@pytest.mark.parametrize(
    ("name", "parameters", "optimum"),
    [
        ("Grid4x3", {}, 0.705308),
        ("Inventory", {"horizon": 3, "discount": 1}, 67 / 16),
        ("Inventory", {}, 17.531810),
        ("Inventory", {"average": True}, 2.204545),
        ("AccessControl", {}, 2.747642),
        ("Chain", {}, 3.6768),
        ("RiverSwim", {}, 0.428622),
        ("Cliff", {}, -13),
        ("WindyGrid", {}, -15),
        ("GridWorld", {}, 0.95**13),
        ("DeepSea", {"size": 25, "seed": 3}, 0.99),
        ("MaximisationBias", {}, 0),
        ("Maze", {"size": 5, "loops": 1, "slip": 0}, -16),
    ],
)
def test_optimum(name, parameters, optimum):
    assert solve(model(name, **parameters)).start_value == approx(optimum, abs=5e-7)


def test_tiger():
    bounds = solve(model("Tiger"), tol=1e-6)
    assert (bounds.lower, bounds.upper) == approx((19.371368, 19.371368), abs=2e-6)


def test_random_walk_under_the_uniform_policy():
    mdp = model("RandomWalk", size=19)
    assert evaluate(mdp, uniform(mdp)).values[:-1] == approx(np.arange(20) / 20)


def test_dithering_finds_the_treasure_once_in_two_to_the_size():
    mdp = model("DeepSea", size=8)
    assert evaluate(mdp, uniform(mdp)).start_value == approx(2**-8 - 0.005)
    assert 0 < solve(mdp).policy[[row * (row + 3) // 2 for row in range(8)]].mean() < 1


def test_each_bet_loses_on_average():
    assert model("MaximisationBias", size=4).rewards[1] == approx([-0.1] * 4)


def test_tandem_queues_balance_their_flow():
    mdp = model("TandemQueues", capacity=60, arrival=0.1)
    shares = mdp.chain(["fast-slow"] * mdp.n_states).stationary_distribution()
    loads = np.array([0.1 / 0.35, 0.1 / 0.2])
    assert shares @ mdp.layout.features == approx(loads / (1 - loads))


def test_the_cliff_is_gymnasiums():
    ours, theirs = model("Cliff", discount=0.9), mdpgym.from_gymnasium("CliffWalking-v1", discount=0.9)
    cells = [12 * row + column for row, column in ours.states[:-1]]
    assert evaluate(ours, uniform(ours)).values[:-1] == approx(evaluate(theirs, uniform(theirs)).values[cells])


def test_blackjack_pays_what_gymnasiums_does():
    mdp = model("Blackjack")
    solution = solve(mdp)
    action = dict(zip(mdp.states, solution.policy, strict=True))
    assert [dealer for dealer in range(1, 11) if not action[0, 12, dealer]] == [4, 5, 6]
    env, returns = gymnasium.make("Blackjack-v1").unwrapped, []
    for episode in range(3000):
        (total, dealer, soft), done = env.reset(seed=None if episode else 0)[0], False
        expected = solution.values[mdp.states.index((2 if total == 21 else soft, total, dealer))]
        while not done:
            (total, dealer, soft), reward, done, _, _ = env.step(int(action[soft, total, dealer]))
        returns.append(reward - expected)
    assert abs(np.mean(returns)) < 3 * np.std(returns) / np.sqrt(len(returns))


def test_blackjack_against_a_recursion_over_cards():
    cards = [min(card, 10) for card in range(1, 14)]

    def best(low, ace):
        return low + 10 if ace and low <= 11 else low

    @functools.cache
    def stick(total, low, ace):
        if (dealer := best(low, ace)) >= 17:
            return 1 if dealer > 21 else np.sign(total - dealer)
        return np.mean([stick(total, low + card, ace or card == 1) for card in cards])

    @functools.cache
    def play(low, ace, shown):
        if low > 21:
            return -1
        hit = np.mean([play(low + card, ace or card == 1, shown) for card in cards])
        return max(hit, stick(best(low, ace), shown, shown == 1))

    def dealt(first, second, shown):
        if {first, second} == {1, 10}:
            return np.mean([{shown, card} != {1, 10} for card in cards])
        return play(first + second, 1 in (first, second), shown)

    expected = np.mean([dealt(*hand) for hand in itertools.product(cards, repeat=3)])
    assert solve(model("Blackjack")).start_value == approx(expected, abs=1e-12)


def test_garnet_rows_have_distinct_successors_drawn_evenly():
    mdp = model("Garnet", size=6, actions=2000, branching=4)
    assert (np.diff(mdp.transitions.indptr) == 4).all()
    assert mdp.transitions.mean(axis=0) == approx([1 / 6] * 6, abs=0.006)
    assert model("Garnet", seed=1).fingerprint() != model("Garnet").fingerprint()


@pytest.mark.parametrize("seed", range(3))
def test_a_maze_without_loops_is_a_spanning_tree(seed):
    mdp = model("Maze", size=7, loops=0, slip=0, seed=seed)
    assert mdp.n_states == 2 * 7**2 - 1
    assert np.isfinite(solve(mdp).values).all()


def test_a_map_may_be_typed_loosely():
    clean = model("GridWorld", tiles=["S.#", "..G"])
    assert model("GridWorld", tiles="\n  s . #\n\n  . . g\n").fingerprint() == clean.fingerprint()


def test_walls_stop_the_wind():
    mdp = model("GridWorld", tiles=["G.", "#.", "..", "S."], wind=[3, 0])
    stay = mdp.transitions[[4 * mdp.states.index((3, 0)) + mdp.actions.index("left")]]
    assert mdp.states[stay.indices[0]] == (2, 0)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("GridWorld", {"tiles": ["S.", "G"]}, "Row 2 of the map has 1 cells"),
        ("GridWorld", {"tiles": "S?G"}, "has '\\?'"),
        ("GridWorld", {"tiles": ".CG"}, "no start"),
        ("GridWorld", {"tiles": "##"}, "0 states"),
        ("GridWorld", {"wind": [1]}, "9 whole numbers"),
        ("Forest", {"fire": 1.5}, "fire is 1.5"),
        ("Forest", {"sise": 5}, "Did you mean 'size'"),
        ("Garnet", {"size": 2}, "branching is 3"),
        ("Inventory", {"demand": [0.5, 0.4]}, "sums to 0.9"),
        ("TandemQueues", {"arrival": 0.5}, "within 1"),
        ("CarRental", {"requests": 3}, "list of 2"),
        *((name, {"size": 10**9}, "limit") for name in ("Garnet", "Maze", "DeepSea", "Cliff", "FourRooms", "Chain")),
        *((name, {"capacity": 10**4}, "limit") for name in ("CarRental", "Inventory", "TandemQueues")),
    ],
)
def test_bad_parameters(name, parameters, message):
    with pytest.raises(InputError, match=message):
        model(name, **parameters)
