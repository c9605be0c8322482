"""Results tables written by hand, for the statistics and the figures."""

import numpy as np
import pandas as pd


def results_table(runs, optimum=1.0, uniform=0.0):
    """`runs` maps (env, agent) to a list of runs, each a final value or a list of values by checkpoint."""
    rows = [
        {"env": env, "agent": agent, "seed": seed, "checkpoint": checkpoint, "step": 100 * checkpoint, "value": value}
        for (env, agent), seeds in runs.items()
        for seed, values in enumerate(seeds)
        for checkpoint, value in enumerate(np.atleast_1d(values).astype(float))
    ]
    table = pd.DataFrame(rows)
    return table.assign(
        optimum=optimum,
        optimum_kind="exact",
        uniform=uniform,
        behaviour_value=table["value"] - 0.1,
        value_kind="exact",
        value_error=0.0,
        gap=optimum - table["value"],
        score=(table["value"] - uniform) / (optimum - uniform),
        solved=optimum - table["value"] <= 0.05,
        regret=table["step"] / 10,
        note="",
    )
