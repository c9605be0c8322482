"""Tables that sum up a results table, as `load_results` returns it, across seeds and environments."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mdpgym.errors import InputError, suggestion
from mdpgym.experiments.statistics import Interval, chance_of_beating, interquartile_mean, share_reaching
from mdpgym.models.inputs import floats
from solvers.arrays import Floats

ENDS = ("", "_low", "_high")  # suffixes of the columns of an estimate and its interval
_RUN = ["env", "agent", "seed"]
_MEASURES = ("value", "behaviour_value", "gap", "score", "regret")
_SUMMARY_COLUMNS = [
    *("env", "agent", "runs", "undefined", "steps_trained", "optimum", "optimum_kind", "value_kind", "value_error"),
    *(measure + end for measure in _MEASURES for end in ENDS),
    *("runs_solved", "steps_to_solve"),
]


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each environment and agent, from the last checkpoint of each run.

    `value`, `behaviour_value`, `gap`, `score` and `regret` are interquartile means over the seeds, each with a
    95% bootstrap interval in `..._low` and `..._high`. They leave out the `undefined` runs, whose value is NaN.
    `runs_solved` counts runs. `steps_to_solve` is the median of the first checkpoint from which a run stays
    solved, and NaN if fewer than half of the runs end solved.
    """
    final = last_checkpoints(results)
    final = final.join(_solved_from(results), on=_RUN)
    rows = []
    for (env, agent), runs in final.groupby(["env", "agent"], sort=False):
        row = {
            "env": env,
            "agent": agent,
            "runs": len(runs),
            "undefined": runs["value"].isna().sum(),
            "steps_trained": round(runs["step"].mean()),
            "optimum": runs["optimum"].iloc[0],
            "optimum_kind": runs["optimum_kind"].iloc[0],
            "value_kind": "estimate" if (runs["value_kind"] == "estimate").any() else "exact",
            "value_error": runs["value_error"].max(),
            "runs_solved": runs["solved"].sum(),
            "steps_to_solve": runs["solved_from"].sort_values().iloc[(len(runs) - 1) // 2],
        }
        for measure in _MEASURES:
            row |= _columns(measure, interquartile_mean([runs[measure].to_numpy(float)]))
        rows.append(row)
    return pd.DataFrame(rows, columns=_SUMMARY_COLUMNS)


def learning_curves(results: pd.DataFrame, measure: str = "value") -> pd.DataFrame:
    """The interquartile mean of `measure` over the seeds at each checkpoint, with its 95% interval."""
    if measure not in _MEASURES:
        raise InputError(f"There is no measure {measure!r}. {suggestion(measure, _MEASURES)}")
    rows = []
    for (env, agent), runs in _checked(results).groupby(["env", "agent"], sort=False):
        steps, values = runs["step"].to_numpy(), runs[measure].to_numpy(float)
        for at in runs.groupby("checkpoint").indices.values():
            rows.append((env, agent, steps[at].mean(), *interquartile_mean([values[at]])))
    return pd.DataFrame(rows, columns=["env", "agent", "step", measure, f"{measure}_low", f"{measure}_high"])


def leaderboard(results: pd.DataFrame) -> pd.DataFrame:
    """Each agent's interquartile mean score over all environments and seeds, best first.

    The 95% interval is a stratified bootstrap. Environments without a score are left out, and so is an agent
    that has no score on one of the others, so that all are compared on the same problems.
    """
    final = last_checkpoints(results)
    rows = []
    for agent, strata in _by_agent(final, "score").items():
        runs = final[final["agent"] == agent]
        counts = {"environments": len(strata), "runs": len(runs), "runs_solved": runs["solved"].sum()}
        rows.append({"agent": agent} | _columns("score", interquartile_mean(strata)) | counts)
    table = pd.DataFrame(
        rows, columns=["agent", "score", "score_low", "score_high", "environments", "runs", "runs_solved"]
    )
    order = table.assign(score=table["score"].astype(float).round(9)).sort_values(
        ["score", "runs_solved"], ascending=False
    )
    return table.loc[order.index].reset_index(drop=True)


def probability_of_improvement(results: pd.DataFrame) -> pd.DataFrame:
    """For each ordered pair, the chance that a run of `agent` ends with a higher value than a run of `over`.

    Each environment has the same weight, and a tie counts half. An agent that lacks an environment is left out.
    """
    by_agent = _by_agent(last_checkpoints(results), "value")
    rows = []
    if len(by_agent) > 1:
        chances = chance_of_beating(list(zip(*by_agent.values(), strict=True)))
        for (i, agent), (j, over) in product(enumerate(by_agent), repeat=2):
            if i != j:
                rows.append((agent, over, *(part[i, j] for part in chances)))
    return pd.DataFrame(rows, columns=["agent", "over", "probability", "probability_low", "probability_high"])


def performance_profile(results: pd.DataFrame, thresholds: Sequence[float] | None = None) -> pd.DataFrame:
    """The share of each agent's runs whose score reaches each threshold; by default 0, 0.01, ..., 1.

    Each environment has the same weight. The agents and environments are those of `leaderboard`.
    """
    levels = np.linspace(0, 1, 101) if thresholds is None else floats("The thresholds", thresholds).ravel()
    rows = [
        (agent, *point)
        for agent, strata in _by_agent(last_checkpoints(results), "score").items()
        for point in zip(levels, *share_reaching(strata, levels), strict=True)
    ]
    return pd.DataFrame(rows, columns=["agent", "threshold", "share", "share_low", "share_high"])


def last_checkpoints(results: pd.DataFrame) -> pd.DataFrame:
    """The last row of each run, with the runs in their given order."""
    checked = _checked(results)
    return checked.loc[checked.groupby(_RUN, sort=False)["checkpoint"].idxmax()]


def _checked(results: Any) -> pd.DataFrame:
    if not isinstance(results, pd.DataFrame):
        raise InputError(f"A {type(results).__name__} is not a results table. Pass mdpgym.load_results(folder).")
    needed = [*_RUN, "checkpoint", "step", "optimum", "optimum_kind", "value_kind", "value_error", "solved", *_MEASURES]
    if missing := [column for column in needed if column not in results]:
        raise InputError(f"The results have no column {missing[0]!r}. Pass mdpgym.load_results(folder).")
    repeated = results[results.duplicated([*_RUN, "checkpoint"])]
    if len(repeated):
        env, agent, seed = repeated[_RUN].iloc[0]
        raise InputError(f"Seed {seed} of {agent!r} on {env!r} is in the results twice. Rename one of the agents.")
    return results.reset_index(drop=True).astype({"solved": bool} | dict.fromkeys(_MEASURES, float))


def _solved_from(results: pd.DataFrame) -> pd.Series:
    """For each run that ends solved, the step of the first checkpoint after its last unsolved one."""
    backwards = _checked(results).sort_values("checkpoint", ascending=False)
    stays = backwards.groupby(_RUN)["solved"].cummin().astype(bool)
    return backwards[stays].groupby(_RUN)["step"].min().astype(float).rename("solved_from")


def _by_agent(final: pd.DataFrame, measure: str) -> dict[str, list[Floats]]:
    """The runs on each environment where `measure` is defined, for the agents that have some on all of them."""
    defined = final.dropna(subset=measure)
    groups = {pair: runs.to_numpy(float) for pair, runs in defined.groupby(["env", "agent"])[measure]}
    envs = defined["env"].unique()
    complete = [agent for agent in defined["agent"].unique() if all((env, agent) in groups for env in envs)]
    return {agent: [groups[env, agent] for env in envs] for agent in complete}


def _columns(measure: str, interval: Interval) -> dict[str, float]:
    return {measure + end: float(part) for end, part in zip(ENDS, interval, strict=True)}
