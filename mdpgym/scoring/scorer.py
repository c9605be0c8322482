"""The one interface through which agents are scored, whatever the environment."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal

from solvers.arrays import Ints

SOLVED_WITHIN = 0.05


@dataclass(frozen=True)
class Value:
    """A policy's return from the start. NaN means undefined, and `note` then says why."""

    value: float
    error: float  # a proven bound, or half the width of a 95% interval
    kind: Literal["exact", "estimate"] = "exact"
    note: str = ""


def drop(higher: float, lower: float) -> float:
    """The difference, with equal infinities 0 apart."""
    return 0.0 if higher == lower else higher - lower


class Scorer(ABC):
    """Built once for an environment, which is when its model is solved. It can be sent to a worker."""

    objective: str  # in words
    optimum: float
    optimum_kind: Literal["exact", "upper_bound", "reference"]
    optimum_error: float
    uniform: float  # the uniform policy's return
    baselines: Mapping[str, float] = MappingProxyType({})  # further named returns for reports to draw
    discount: float | None = None  # for learners, where there is no model to take one from

    @abstractmethod
    def value(self, policy: Any, *, greedy: bool = True) -> Value:
        """The return of anything that `policy_function` accepts."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A hash that changes whenever the scored problem does."""

    def new_tally(self) -> Ints | None:
        """Zeros in which to count the actions played, (1 or H, S, A), or None where regret is undefined."""
        return None

    def regret(self, tally: Ints | None) -> float:
        """The sum of V*(s) - Q*(s, a) over the counted actions."""
        return math.nan

    def checkpoint(self, policy: Any) -> dict[str, Any]:
        """The result columns that describe a policy."""
        greedy, behaviour = self.value(policy), self.value(policy, greedy=False)
        return {
            "optimum": self.optimum,
            "optimum_kind": self.optimum_kind,
            "uniform": self.uniform,
            "value": greedy.value,
            "behaviour_value": behaviour.value,
            "value_kind": greedy.kind,
            "value_error": greedy.error,
            "gap": self.gap(greedy.value),
            "score": self.score(greedy.value),
            "solved": bool(self.solved(greedy.value)),
            "note": greedy.note or behaviour.note,
        }

    def gap(self, value: float) -> float:
        return drop(self.optimum, value)

    def score(self, value: float) -> float:
        """0 for the uniform policy and 1 for the optimum. NaN if they are alike or either is infinite."""
        span = self._span()
        return (value - self.uniform) / span if 0 < span < math.inf else math.nan

    def solved(self, value: float) -> bool:
        """Whether the gap is at most 5% of the smaller of `optimum - uniform` and `abs(optimum)`."""
        if math.isinf(self.optimum) or not math.isfinite(value):
            return value >= self.optimum
        span = self._span()
        scales = [span] if not math.isnan(span) else []
        if abs(self.optimum) > self._noise:
            scales.append(abs(self.optimum))
        scale = min(scales, default=0.0)
        # With an optimum of 0 and a uniform policy worth -infinity there is no scale, so no gap is small.
        return self.gap(value) <= SOLVED_WITHIN * (scale if math.isfinite(scale) else 0.0) + self._noise

    def _span(self) -> float:
        span = self.gap(self.uniform)
        return 0.0 if span <= self._noise else span

    @cached_property
    def _noise(self) -> float:
        """A difference that may be only the error of the figures."""
        return 4 * self.optimum_error + (1e-9 * abs(self.optimum) if math.isfinite(self.optimum) else 0.0)
