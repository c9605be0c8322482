import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

import mdpgym
from mdpgym.cli.app import app
from mdpgym.problems.economy import economy


def ring(size, slip):
    """One action goes on, unless it slips; the other stays. Only state 0 pays."""
    states = np.arange(size)[:, None, None]
    targets = np.concatenate([np.concatenate([(states + 1) % size, states], 2), np.concatenate([states] * 2, 2)], 1)
    outcomes = (states, np.arange(2)[:, None], targets, [1 - slip, slip], states == 0)
    return mdpgym.MDP.from_transitions(*outcomes, n_states=size, n_actions=2, average=True)


def test_a_ring_in_closed_form():
    found = mdpgym.hardness(ring(5, 0.5))
    assert (found.diameter, found.diameter_kind) == (pytest.approx(8), "exact")
    assert (found.optimum, found.uniform) == pytest.approx((1, 0.2))
    assert (found.smallest_gap, found.median_gap, found.value_span) == pytest.approx((1, 1, 8))


def test_a_large_model_gets_a_labelled_lower_bound():
    found = mdpgym.hardness(ring(1_500, 0.5))
    assert (found.diameter, found.diameter_kind) == (pytest.approx(2_998), "lower_bound")
    assert "at least 2,998 steps" in str(found)


def test_an_episode_starts_again_but_a_trap_does_not():
    line = np.eye(3, k=1)[:, None, :]
    assert mdpgym.hardness(mdpgym.MDP(line, [1, 1, 0], initial=0)).diameter == pytest.approx(1)
    line[2, 0, 2] = 1
    assert math.isinf(mdpgym.hardness(mdpgym.MDP(line, [1, 1, 0], initial=0)).diameter)


def test_the_command_on_an_mdp_and_on_a_chain():
    run = CliRunner().invoke
    found = json.loads(run(app, ["analyze", "mdpgym/Economy-v0", "--json"]).output)
    assert found["value_span"] == pytest.approx(60.9375 - 21.09375)
    assert found["uniform"] == pytest.approx(mdpgym.evaluate(economy(), np.full((3, 3), 1 / 3)).start_value)
    assert "diameter" in run(app, ["analyze", "FrozenLake-v1"]).output
    assert "inflation: 0.941176" in run(app, ["analyze", "mdpgym/BusinessCycle-v0"]).output


def test_the_convergence_plot_draws_each_iterates_error():
    solutions = {
        name: mdpgym.solve(economy(), name, keep_iterates=True) for name in ("value_iteration", "policy_iteration")
    }
    slow, quick = (line.get_ydata() for line in mdpgym.plot_convergence(solutions).get_lines())
    assert slow[0] == quick[0] == pytest.approx(60.9375)
    assert slow[50] / slow[49] == pytest.approx(0.9)
    assert len(quick) < 6
    with pytest.raises(mdpgym.InputError, match="keep_iterates"):
        mdpgym.plot_convergence(mdpgym.solve(economy()))
