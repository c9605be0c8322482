"""The one training loop of every tabular learner."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..sampling import Sampler, allowed_row, draw
from .rules import UNCHOSEN, Learner, choose, step_kernel, update

STATE, CLOCK, ACTION = range(3)
BETWEEN_EPISODES = -1
STOPPED = -1


class Stage(NamedTuple):
    """What is played. At time t, state s shows the cell `cell[s] + t * clock_stride`."""

    sampler: Sampler
    cell: Ints
    clock_stride: int
    horizon: int  # 0 for none
    time_limit: int  # 0 for none
    tally: Ints  # (times, S, A), with no times for none: counts the actions really played
    position: Ints  # the entries named above, kept from one call to the next


class Diary(NamedTuple):
    """The transitions of one stretch of play, for a learner that plans. Its cells leave out the clock."""

    row: Ints  # cell * A + action; empty for a learner that keeps no diary
    arrived: Ints  # a cell, or STOPPED
    reward: Floats
    quota: Ints  # for each row, how many more plays end the stretch
    one_episode: bool  # whether the end of an episode does too


@step_kernel
def note(diary: Diary, step: int, row: int, reward: float, arrived: int, ended: bool) -> bool:
    """Write down one transition. Returns whether the stretch is over."""
    diary.row[step], diary.reward[step], diary.arrived[step] = row, reward, arrived
    diary.quota[row] -= 1
    return diary.quota[row] == 0 or (ended and diary.one_episode)


@step_kernel
def play(
    stage: Stage, learner: Learner, diary: Diary, taken: int, steps: int, generator: np.random.Generator
) -> tuple[int, bool]:
    """Act and learn for up to `steps` more steps. Returns how many were taken, and whether a stretch ended."""
    n_actions, indptr, cumulative, target, reward, stops, starts, start_cumulative = stage.sampler
    position, tally = stage.position, stage.tally
    state, clock, action = position[STATE], position[CLOCK], position[ACTION]
    step, over = 0, False
    while step < steps and not over:
        if state == BETWEEN_EPISODES:
            state = starts[draw(start_cumulative, np.int64(0), len(starts), generator.random())]
            clock, action = 0, UNCHOSEN
        cell = stage.cell[state] + clock * stage.clock_stride
        if action == UNCHOSEN:
            action = choose(learner, cell, taken + step, generator.random())
        row = state * n_actions + action
        if indptr[row] == indptr[row + 1]:  # a terminal state may look like one that allows other actions
            row = allowed_row(indptr, state, n_actions, generator.random())
        if len(tally):
            tally[min(clock, len(tally) - 1), state, row - state * n_actions] += 1
        entry = draw(cumulative, np.int64(indptr[row]), np.int64(indptr[row + 1]), generator.random())
        clock += 1
        terminated = stops[entry] or clock == stage.horizon
        ended = terminated or clock == stage.time_limit
        seen = stage.cell[target[entry]]
        if len(diary.row):
            played = stage.cell[state] * n_actions + action
            over = note(diary, step, played, reward[entry], STOPPED if stops[entry] else seen, ended)
        step += 1
        arrived = seen + clock * stage.clock_stride
        action = update(learner, cell, action, reward[entry], arrived, terminated, taken + step, generator.random())
        state = BETWEEN_EPISODES if ended else target[entry]
    position[STATE], position[CLOCK], position[ACTION] = state, clock, action
    return step, over
