"""The report's figures, from results tables and standings."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mdpgym.errors import InputError, suggestion
from mdpgym.experiments.extras import stored_model
from mdpgym.experiments.report.standings import CAUSES, Standing, causes_at_work
from mdpgym.experiments.report.words import OPTIMUM_NAMES
from mdpgym.experiments.summary import last_checkpoints, learning_curves, performance_profile
from mdpgym.plots.bars import draw_intervals, draw_parts
from mdpgym.plots.curves import Curve, draw_curves, draw_returns
from mdpgym.plots.grid import Grid
from mdpgym.plots.policy import plot_policy
from mdpgym.plots.style import MUTED, WIDTH, add_legend, literal, new_figure, number, own_axes, steps_axis
from mdpgym.plots.values import plot_values

MOST_POLICIES = 7
_CAUSE_COLOURS = {
    "memory": "#7b6ba8",
    "clock": "#5b9aa0",
    "discount": "#d9a441",
    "learning": "#b5484d",
    "unexplained": "#a4acb6",
}


def plot_learning(results: pd.DataFrame, env: str, ax: Axes | None = None, *, greedy: bool = True) -> Axes:
    """Each agent's value on one environment against its steps, with the optimum and the uniform policy drawn in.

    Lines are interquartile means over the seeds, and bands their 95% intervals. `greedy=False` shows the
    policy that explores.
    """
    measure = "value" if greedy else "behaviour_value"
    if env not in (envs := list(last_checkpoints(results)["env"].unique())):
        raise InputError(f"The results have no environment {env!r}. {suggestion(env, envs)}")
    ax = own_axes(ax)
    handles = _draw_learning(ax, results[results["env"] == env], list(results["agent"].unique()), measure, {})
    ax.legend(handles, [handle.get_label() for handle in handles], frameon=False, fontsize=9)
    ax.set_title(f"{literal(env)}: {ax.get_title().lower()}")
    return ax


def learning_figure(results: pd.DataFrame, agents: Sequence[str], baselines: Mapping[str, float]) -> Figure:
    """`results` is of one environment."""
    has_regret = np.isfinite(results["regret"]).any()
    figure, ((greedy, exploring, *rest),) = new_figure(1, 2 + has_regret, WIDTH, 3.3)
    handles = _draw_learning(greedy, results, agents, "value", baselines)
    others = _draw_learning(exploring, results, agents, "behaviour_value", baselines)
    for ax in rest:
        others += draw_curves(ax, curves_of(learning_curves(results, "regret"), agents))
        steps_axis(ax)
        ax.set(title="Regret of the steps taken", ylabel="cumulative regret")
        ax.yaxis.set_major_formatter(lambda value, _: number(value))
    handles += [handle for handle in others if handle.get_marker() in ("v", "^")]  # infinities of the other panels
    add_legend(figure, list({handle.get_label(): handle for handle in handles}.values()))
    return figure


def parts_figure(standings: Sequence[Standing]) -> Figure | None:
    """None where no agent has a finite gap to show."""
    split = [standing for standing in standings if standing.parts]
    if not any(standing.falls_short and math.isfinite(standing.row.gap) for standing in split):
        return None
    names, scale = [standing.agent for standing in split], split[0].scale
    parts = [
        (
            _cause_label(cause, split),
            _CAUSE_COLOURS[cause],
            [s.parts[cause].size if cause in s.parts else 0.0 for s in split],
        )
        for cause in causes_at_work(split)
    ]
    figure, ((gap, exploring),) = new_figure(1, 2, WIDTH, 0.7 + 0.28 * len(split), width_ratios=(2, 1), sharey=True)
    add_legend(figure, draw_parts(gap, names, parts, scale))
    draw_parts(exploring, names, [("exploration", MUTED, [standing.exploration for standing in split])], scale)
    gap.set_title("The greedy policy's gap, by cause")
    exploring.set_title("What exploring costs on top")
    return figure


def _cause_label(cause: str, standings: Sequence[Standing]) -> str:
    kinds = {standing.parts[cause].kind for standing in standings if cause in standing.parts} - {"exact"}
    return CAUSES[cause] + (f" ({' or '.join(sorted(kinds)).replace('_', ' ')})" if kinds else "")


def policies_figure(extras: dict[str, Any], standings: Sequence[Standing]) -> Figure | None:
    """The optimal actions and values, then each typical run's policy and losses. Equal policies are drawn once."""
    alike = defaultdict(list)
    for standing in standings:
        if (run := standing.typical_run) is not None and "played" in run.extras:
            alike[run.extras["played"].tobytes(), run.extras.get("lost", np.empty(0)).tobytes()].append((standing, run))
    if not alike:
        return None
    mdp, drawn = stored_model(extras), list(alike.values())[:MOST_POLICIES]
    grid = Grid.of(mdp)
    across = 2 if grid and grid.is_map and grid.tiles.shape[1] <= min(12, 1.5 * len(grid.tiles)) else 1
    rows = math.ceil((1 + len(drawn)) / across)
    figure, axes = new_figure(rows, 2 * across, WIDTH, rows * (2.6 if grid else 2.0 if mdp.n_states < 5 else 2.3))
    pairs = axes.reshape(-1, 2)
    seeing = ", seeing the state" if extras["hidden"] else ""
    plot_policy(mdp, extras["optimal_actions"], pairs[0, 0]).set_title(f"Optimal actions{seeing}", size=10)
    plot_values(mdp, extras["optimal_values"], pairs[0, 1]).set_title(f"Optimal values{seeing}", size=10)
    for ((standing, run), *others), (policy, lost) in zip(drawn, pairs[1:], strict=False):
        who = literal(standing.agent) + (f" and {len(others)} more" if others else f", seed {run.seed}")
        plot_policy(mdp, run.extras["played"], policy).set_title(who, size=10)
        if "lost" in run.extras and run.extras["lost"].any():
            plot_values(mdp, run.extras["lost"], lost, label="value lost", cmap="Purples")
            lost.set_title(f"loses {standing.text(run.extras['lost_in_all'])} in all", size=10)
        else:
            lost.set_axis_off()
            lost.text(0.1, 0.5, "loses nothing" if "lost" in run.extras else "has no map", color=MUTED)
    for unused in pairs[1 + len(drawn) :].flat:
        unused.remove()
    return figure


def overall_figure(results: pd.DataFrame, leaders: pd.DataFrame, agents: Sequence[str]) -> Figure:
    figure, ((ranking, profile),) = new_figure(1, 2, WIDTH, max(3.0, 1 + 0.25 * len(leaders)))
    names, intervals = list(leaders["agent"]), leaders[["score", "score_low", "score_high"]].to_numpy(float)
    ranking.axvline(1, color="black", linewidth=1, linestyle=(0, (5, 2)))
    ranking.update_datalim([(0, 0), (1, 0)])
    draw_intervals(ranking, names, [agents.index(name) for name in names], intervals)
    ranking.set(title="Interquartile mean score", xlabel="score (0: uniform policy, 1: optimum)")
    profile.update_datalim([(0, 0), (1, 1)])
    handles = draw_curves(profile, curves_of(performance_profile(results), agents), drawstyle="steps-pre")
    profile.set(title="Performance profile", xlabel="score", ylabel="share of runs that reach it")
    add_legend(figure, handles)
    return figure


def curves_of(table: pd.DataFrame, agents: Sequence[str]) -> list[Curve]:
    """`table` has an `agent` column, and ends with x, y and the two ends of the band."""
    return [
        Curve(agent, agents.index(agent), *rows.iloc[:, -4:].to_numpy(float).T)
        for agent, rows in table.groupby("agent", sort=False)
    ]


def _draw_learning(
    ax: Axes, results: pd.DataFrame, agents: Sequence[str], measure: str, baselines: Mapping[str, float]
) -> list[Any]:
    first, estimated = results.iloc[0], set(results.loc[results["value_kind"] == "estimate", "agent"])
    curves = [
        curve._replace(name=f"{curve.name} (estimate)") if curve.name in estimated else curve
        for curve in curves_of(learning_curves(results, measure), agents)
    ]
    optimum = OPTIMUM_NAMES[first["optimum_kind"]], first["optimum"]
    steps_axis(ax)
    ax.set(title="Greedy policy" if measure == "value" else "Policy that explores", ylabel="value")
    return draw_returns(ax, curves, optimum, {"uniform policy": first["uniform"], **baselines})
