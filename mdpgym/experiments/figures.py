"""The report's figures, from results tables and standings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mdpgym.errors import InputError, suggestion
from mdpgym.experiments.report_data import stored_model
from mdpgym.experiments.report_standings import CAUSES, Standing
from mdpgym.experiments.report_words import OPTIMUM_NAMES
from mdpgym.experiments.summary import learning_curves, performance_profile
from mdpgym.plots.bars import draw_intervals, draw_parts
from mdpgym.plots.curves import Curve, draw_curves, draw_returns
from mdpgym.plots.policy import plot_policy
from mdpgym.plots.style import WIDTH, add_legend, literal, new_figure, number, steps_axis
from mdpgym.plots.values import plot_values

MOST_POLICIES = 8
_CAUSE_COLOURS = {"memory": "#7b6ba8", "clock": "#5b9aa0", "discount": "#d9a441", "learning": "#b5484d"}


def plot_learning(results: pd.DataFrame, env: str, ax: Axes | None = None, *, greedy: bool = True) -> Axes:
    """Each agent's value on one environment against its steps, with the optimum and the uniform policy drawn in.

    Lines are interquartile means over the seeds, and bands their 95% intervals. `greedy=False` shows the
    policy that explores.
    """
    measure = "value" if greedy else "behaviour_value"
    if env not in (envs := learning_curves(results, measure)["env"].unique()):
        raise InputError(f"The results have no environment {env!r}. {suggestion(env, envs)}")
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    handles = _draw_learning(ax, results[results["env"] == env], list(results["agent"].unique()), measure, {})
    ax.legend(handles, [handle.get_label() for handle in handles], frameon=False, fontsize=9)
    ax.set(title=literal(env), ylabel=f"value of the {'greedy' if greedy else 'exploring'} policy")
    return ax


def learning_figure(results: pd.DataFrame, agents: Sequence[str], baselines: Mapping[str, float]) -> Figure:
    """`results` is of one environment."""
    has_regret = np.isfinite(results["regret"]).any()
    figure, ((greedy, exploring, *rest),) = new_figure(1, 2 + has_regret, WIDTH, 3.3)
    handles = _draw_learning(greedy, results, agents, "value", baselines)
    others = _draw_learning(exploring, results, agents, "behaviour_value", baselines)
    greedy.set(title="Greedy policy", ylabel="value")
    exploring.set(title="Policy that explores", ylabel="value")
    for ax in rest:
        others += draw_curves(ax, curves_of(learning_curves(results, "regret"), agents))
        steps_axis(ax)
        ax.set(title="Regret of the steps taken", ylabel="cumulative regret")
        ax.yaxis.set_major_formatter(lambda value, _: number(value))
    handles += {handle.get_label(): handle for handle in others if handle.get_marker() in ("v", "^")}.values()
    add_legend(figure, list({handle.get_label(): handle for handle in handles}.values()))
    return figure


def parts_figure(standings: Sequence[Standing]) -> Figure | None:
    """None where there is no gap, or only one cause to show."""
    causes = [cause for cause in CAUSES if any(cause in standing.parts for standing in standings)]
    split = [standing for standing in standings if standing.parts]
    if len(causes) < 2 or not any(standing.main_cause and math.isfinite(standing.row.gap) for standing in split):
        return None
    sizes = {
        CAUSES[cause]: np.array([standing.parts[cause].size if cause in standing.parts else 0 for standing in split])
        for cause in causes
    }
    colours = {CAUSES[cause]: _CAUSE_COLOURS.get(cause, "#a4acb6") for cause in causes}
    figure, ((ax,),) = new_figure(1, 1, WIDTH, 0.8 + 0.3 * len(split))
    add_legend(figure, draw_parts(ax, [standing.agent for standing in split], sizes, colours, split[0].scale))
    ax.set_xlabel("gap")
    return figure


def policies_figure(extras: dict[str, Any], standings: Sequence[Standing]) -> Figure | None:
    """The optimal policy, then for each agent its median run's policy beside where that loses value."""
    runs = [(standing, standing.median_run) for standing in standings[:MOST_POLICIES]]
    drawn = [(standing, run) for standing, run in runs if run is not None and "played" in run.extras]
    if not drawn:
        return None
    mdp = stored_model(extras)
    figure, axes = new_figure(len(drawn), 3, WIDTH, 2.5 * len(drawn))
    for (standing, run), (optimal, learned, lost) in zip(drawn, axes, strict=True):
        plot_policy(mdp, extras["optimal_policy"], optimal)
        optimal.set_title("Optimal actions" + (", seeing the state" if extras["hidden"] else ""))
        plot_policy(mdp, run.extras["played"], learned)
        learned.set_title(f"{literal(standing.agent)}, seed {run.seed}")
        if "lost" in run.extras and run.extras["lost"].any():
            plot_values(mdp, run.extras["lost"], lost, label="value lost", cmap="OrRd")
            lost.set_title(f"Value lost: {standing.text(run.extras['lost_in_all'])} in all")
        else:
            lost.set_axis_off()
            lost.text(0.5, 0.5, "No value is lost." if "lost" in run.extras else "No map.", ha="center")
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
    return draw_returns(ax, curves, optimum, {"uniform policy": first["uniform"], **baselines})
