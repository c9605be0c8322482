"""How each agent stands on each environment: its statistics joined to the diagnoses of its runs."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mdpgym.experiments.saved import Saved, SavedRun
from mdpgym.experiments.statistics import middle_half
from mdpgym.experiments.summary import ENDS, last_checkpoints, summarize
from mdpgym.plots.style import number
from mdpgym.scoring.diagnosis_parts import Part

CAUSES = {
    "memory": "missing memory",
    "clock": "missing clock",
    "discount": "agent's discount",
    "learning": "learning error",
    "unexplained": "not attributed",
}
_MARKS = {"exact": "", "reference": "", "upper_bound": "≤ ", "lower_bound": "≥ ", "estimate": "≈ "}


@dataclass(frozen=True)
class Standing:
    """`row` is the pair's row of `summarize`. `ranked` holds its runs from worst to best, but no undefined ones.

    Diagnostics are averaged over the very runs that the interquartile mean of the gap averages, so the parts
    add up to it.
    """

    row: Any
    style: int
    ranked: list[SavedRun]
    scale: float  # beside which smaller figures are rounding

    @property
    def agent(self) -> str:
        return self.row.agent

    @cached_property
    def typical_run(self) -> SavedRun | None:
        """The best run whose gap is at least the one shown. The median run could lose nothing despite a gap."""
        if not self.ranked:
            return None
        values = [run.columns["value"][-1] for run in self.ranked]
        place = bisect_right(values, self.row.value + 1e-9 * self.scale) - 1
        return self.ranked[max(place, 0)]

    @cached_property
    def _middle(self) -> list[dict[str, Any]]:
        return [self.ranked[place].extras for place in middle_half(np.arange(len(self.ranked)))]

    @cached_property
    def parts(self) -> dict[str, Part]:
        """The kinds and reasons are the typical run's."""
        if self.typical_run is None:
            return {}
        return {
            cause: Part(_mean([extras["parts"].get(cause, [0.0])[0] for extras in self._middle]), kind, reason)
            for cause, (_, kind, reason) in self.typical_run.extras["parts"].items()
        }

    @property
    def exploration(self) -> float:
        return _mean([extras["exploration"] for extras in self._middle])

    @property
    def critic(self) -> dict[str, Any] | None:
        critics = [extras["critic"] for extras in self._middle if extras["critic"]]
        if not critics:
            return None
        return critics[0] | {key: _mean([critic[key] for critic in critics]) for key in ("error", "bias", "scale")}

    @property
    def falls_short(self) -> bool:
        return self.row.gap > 0 and self.text(self.row.gap) != "0"

    @property
    def main_cause(self) -> str:
        """The key of the largest part of the gap; "" if there is no gap, or if that part is not known to be a cause."""
        if not (self.parts and self.falls_short):
            return ""
        cause, part = max(self.parts.items(), key=lambda item: item[1].size)
        return "" if cause == "unexplained" or part.kind in ("upper_bound", "reference") else cause

    def text(self, figure: float, kind: str = "exact") -> str:
        """A figure in the units of the return, marked if it is a bound or an estimate."""
        return marked(figure, kind, self.scale)

    def cell(self, measure: str) -> tuple[str, str]:
        """A column of the summary, and its interval unless that has no width."""
        row = self.row
        figure, low, high = (getattr(row, measure + end) for end in ENDS)
        kind = "exact" if measure == "regret" else row.value_kind
        if kind == "exact" and row.optimum_kind == "upper_bound":
            # A lower optimum would move a score away from 0.
            kind = {"gap": "upper_bound", "score": "lower_bound" if figure >= 0 else "upper_bound"}.get(measure, kind)
        scale = 1.0 if measure == "score" else self.scale
        return marked(figure, kind, scale), interval(low, high, scale)


def marked(figure: float, kind: str, scale: float = 1.0) -> str:
    """A number, with its sign if it is a bound or an estimate. A gap of at most 0 is just 0."""
    shown = number(figure, scale)
    return _MARKS[kind] + shown if math.isfinite(figure) and (shown != "0" or kind != "upper_bound") else shown


def interval(low: float, high: float, scale: float = 1.0) -> str:
    ends = number(low, scale), number(high, scale)
    return "" if ends[0] == ends[1] else f"{ends[0]} to {ends[1]}"


def causes_at_work(own: Sequence[Standing]) -> list[str]:
    """The parts worth a column: the last of each split, and the handicaps that cost some agent anything."""
    found = {cause for standing in own for cause, part in standing.parts.items() if standing.text(part.size) != "0"}
    found |= {cause for standing in own for cause in list(standing.parts)[-1:]}
    return [cause for cause in CAUSES if cause in found]


def standings(saved: Saved) -> dict[str, list[Standing]]:
    """For each environment, the agents that finished a run on it, best first."""
    runs = {(run.env, run.agent, run.seed): run for run in saved.runs}
    ranked = defaultdict(list)
    final = last_checkpoints(saved.table).dropna(subset="value").sort_values(["value", "seed"])
    for env, agent, seed in zip(final["env"], final["agent"], final["seed"], strict=True):
        ranked[env, agent].append(runs[env, agent, seed])
    styles = {agent: style for style, agent in enumerate(saved.agents)}
    found: dict[str, list[Standing]] = {env: [] for env in saved.envs}
    for row in summarize(saved.table).itertuples(index=False):
        env = saved.envs[row.env]
        scale = max(abs(env.optimum), 1e9 * env.optimum_error) if env.optimum_kind == "exact" else abs(env.optimum)
        found[row.env].append(Standing(row, styles[row.agent], ranked[row.env, row.agent], _finite(scale)))
    return {env: sorted(own, key=_rank) for env, own in found.items()}


def _rank(standing: Standing) -> tuple[bool, float, float]:
    """Agents whose values differ only by rounding are ranked by how soon they solved the problem."""
    row, unit = standing.row, 1e-9 * standing.scale or 1e-300
    with np.errstate(over="ignore"):
        level = np.round(np.float64(row.gap if math.isfinite(row.optimum) else -row.value) / unit)
    return math.isnan(row.value), float(level), np.nan_to_num(row.steps_to_solve, nan=math.inf)


def _finite(scale: float) -> float:
    return scale if math.isfinite(scale) else 0.0


def _mean(figures: list[float]) -> float:
    return sum(figures) / len(figures) if figures else math.nan
