"""Statistics across seeds and environments, after Agarwal et al. (2021), on plain arrays.

A *stratum* holds one environment's runs. The bootstrap redraws the runs within each stratum, and its 95%
percentile intervals are the same on every call, in whatever order the runs are given. They are NaN if some
stratum has a single run, as nothing is then known of its spread. Infinite values rank below or above all others.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from solvers.arrays import Floats, Ints

RESAMPLES = 2_000
SAME_WITHIN = 1e-9  # relative: equally good policies differ by rounding


class Interval(NamedTuple):
    estimate: Floats
    low: Floats
    high: Floats


def interquartile_mean(strata: Sequence[Floats]) -> Interval:
    """The mean of all the runs but the lowest and the highest `n // 4`. NaN runs are left out."""
    strata = [stratum[~np.isnan(stratum)] for stratum in strata]
    pooled = np.concatenate([np.empty(0), *strata])
    if not len(pooled):
        return Interval(*np.full(3, np.nan))
    order = np.argsort(pooled, kind="stable")
    ordered, sizes = pooled[order], [len(stratum) for stratum in strata if len(stratum)]
    with np.errstate(invalid="ignore"):  # the mean of both infinities is undefined
        if min(sizes) < 2:
            return _interval(middle_half(ordered).mean(), None)
        if len(sizes) == 1:
            drawn = _middle_ranks(len(pooled))
        else:
            ranks = np.split(np.argsort(order), np.cumsum(sizes)[:-1])
            random = np.random.default_rng(0)
            drawn = middle_half(np.sort(np.hstack([_redraw(np.sort(own), random) for own in ranks])))
        return _interval(middle_half(ordered).mean(), ordered[drawn].mean(axis=1))


def chance_of_beating(runs: Sequence[Sequence[Floats]]) -> Interval:
    """(agents, agents): the chance that a run of agent i beats one of agent j, on an environment drawn evenly.

    `runs[environment][agent]` holds that pair's values, of which there is at least one. A tie counts half.
    """
    random = np.random.default_rng(0)
    chances = np.mean([_chances_within(stratum, random) for stratum in runs], axis=0)
    repeated = np.all([[len(own) > 1 for own in stratum] for stratum in runs], axis=0)
    return _interval(chances[0], np.where(np.outer(repeated, repeated), chances[1:], np.nan))


def share_reaching(strata: Sequence[Floats], thresholds: Floats) -> Interval:
    """The share of runs that reach each threshold, averaged over the strata: a performance profile."""
    random = np.random.default_rng(0)
    shares = np.zeros((1 + RESAMPLES, len(thresholds)))
    for stratum in strata:
        distinct, levels = np.unique(stratum, return_inverse=True)
        at_least = _shares(levels, len(distinct) + 1, random)[:, ::-1].cumsum(axis=1)[:, ::-1]
        shares += at_least[:, np.searchsorted(distinct, thresholds - SAME_WITHIN)] / len(strata)
    return _interval(shares[0], shares[1:] if min(map(len, strata)) > 1 else None)


def _chances_within(stratum: Sequence[Floats], random: np.random.Generator) -> Floats:
    """(1 + RESAMPLES, agents, agents)."""
    levels = _levels(np.concatenate(stratum))
    by_agent = np.split(levels, np.cumsum([len(own) for own in stratum])[:-1])
    shares = np.stack([_shares(own, levels.max() + 1, random) for own in by_agent], axis=1)
    beaten = shares.cumsum(axis=2) - shares / 2
    return shares @ beaten.transpose(0, 2, 1)


def _shares(levels: Ints, count: int, random: np.random.Generator) -> Floats:
    """(1 + RESAMPLES, count): the share at each level of the runs as they are, and then of each redrawing."""
    cells = np.vstack([levels, _redraw(np.sort(levels), random)]) + count * np.arange(1 + RESAMPLES)[:, None]
    return np.bincount(cells.ravel(), minlength=len(cells) * count).reshape(-1, count) / len(levels)


def _levels(values: Floats) -> Ints:
    """Ranks from 0, shared by values that differ only by rounding."""
    distinct, position = np.unique(values, return_inverse=True)
    rises = ~np.isclose(distinct[1:], distinct[:-1], rtol=SAME_WITHIN, atol=0)
    return np.concatenate([[0], np.cumsum(rises)])[position]


def _redraw(items: Ints, random: np.random.Generator) -> Ints:
    return random.choice(items, size=(RESAMPLES, len(items)))


@lru_cache(maxsize=4)
def _middle_ranks(count: int) -> Ints:
    """Every checkpoint of a curve redraws the same ranks, so they are sorted once."""
    return middle_half(np.sort(_redraw(np.arange(count), np.random.default_rng(0)))).copy()


def middle_half(ordered: np.ndarray) -> np.ndarray:
    """Along the last axis, the items that an interquartile mean averages."""
    count = ordered.shape[-1]
    return ordered[..., count // 4 : count - count // 4]


def _interval(estimate: Floats, drawn: Floats | None) -> Interval:
    if drawn is None:
        return Interval(estimate, *np.full((2, *np.shape(estimate)), np.nan))
    ordered, tail = np.sort(drawn, axis=0), RESAMPLES // 40  # order statistics, as infinities cannot be interpolated
    return Interval(estimate, ordered[tail - 1], ordered[-tail])
