"""Agents that explore by planning in a model of their own, which they learn from what they have seen."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from mdpgym.agents.arguments import positive
from mdpgym.agents.tabular import TabularAgent
from mdpgym.errors import InputError
from mdpgym.models.inputs import whole_number
from solvers.arrays import Floats
from solvers.learning import planning, rules
from solvers.learning.experience import Experience
from solvers.learning.loop import Diary

_DIARY_LENGTH = 4096
_UNLIMITED = 2**62
_HIGHEST_DISCOUNT = 0.9999


class Explorer(TabularAgent, ABC):
    """Follows one plan for a stretch of steps, then plans again.

    That plan is the behaviour policy. The greedy policy is the best one for the observed frequencies. With a
    horizon, what is seen at any time step serves them all.
    """

    def __init__(self, env: Any, seed: int, discount: float | None, reward_scale: float, one_episode: bool) -> None:
        super().__init__(env, seed, discount)
        mask, times = self._world.mask, self._world.times
        if times == 1 and self.discount > _HIGHEST_DISCOUNT:
            raise InputError(f"Without a horizon, this agent needs a discount of at most {_HIGHEST_DISCOUNT}.")
        self._mask = self._world.ever_allowed[: len(mask) // times]
        q, unused = np.zeros((1, *mask.shape)), np.zeros((0, 0, 0), np.int64)
        self._learner = rules.Learner(rules.FOLLOW_PLAN, self.discount, 0.0, 0.0, 0.0, 0.0, q, unused, mask)
        self._experience = Experience.none(*self._mask.shape)
        pages = np.empty(_DIARY_LENGTH, np.int64), np.empty(_DIARY_LENGTH, np.int64), np.empty(_DIARY_LENGTH)
        self._diary = Diary(*pages, np.full(self._mask.size, _UNLIMITED), one_episode)
        self._reward_scale = positive("reward_scale", reward_scale)
        self._lowest = self._highest = 0.0
        self._stretch_left = 0
        self._likeliest: Floats | None = None

    @abstractmethod
    def _next_stretch(self) -> tuple[planning.Belief, int]:
        """What to believe, and for at most how many steps."""

    def _advance(self, steps: int) -> None:
        goal, self._likeliest = self.steps + steps, None
        while self.steps < goal:
            if not self._stretch_left:
                belief, self._stretch_left = self._next_stretch()
                self._plan(belief, self._learner.q)
            most = min(goal - self.steps, self._stretch_left, _DIARY_LENGTH)
            taken, over = self._world.play(self._learner, self._diary, self.steps, most)
            rewards = self._diary.reward[:taken]
            self._lowest, self._highest = rewards.min(initial=self._lowest), rewards.max(initial=self._highest)
            self._experience = self._experience.extended(self._diary, taken)
            self._stretch_left = 0 if over else self._stretch_left - taken
            self.steps += taken

    def _estimates(self) -> Floats:
        if self._likeliest is None:
            self._likeliest = np.zeros(self._learner.mask.shape)
            self._plan(planning.likeliest(self._experience, self._lowest), self._likeliest)
        return self._likeliest

    def _plan(self, belief: planning.Belief, q: Floats) -> None:
        planning.plan(belief, self._mask, self.discount, q.reshape(-1, *self._mask.shape))


class PSRL(Explorer):
    """Posterior sampling (Osband, Russo and Van Roy, 2013): each episode plays the optimum of one plausible model.

    Args:
        reward_scale: the prior's spread of rewards, raised to the largest reward seen.
        prior_count: how many transitions the prior over next observations is worth.
        resample_every: the most steps on one draw. By default the horizon, or else 1 / (1 - discount).
    """

    def __init__(
        self,
        env: Any,
        *,
        seed: int = 0,
        discount: float | None = None,
        reward_scale: float = 1.0,
        prior_count: float = 1.0,
        resample_every: int | None = None,
    ) -> None:
        super().__init__(env, seed, discount, reward_scale, one_episode=True)
        self._prior_count = positive("prior_count", prior_count)
        if resample_every is None:
            resample_every = self._world.times - 1 or math.ceil(round(1 / (1 - self.discount), 6))
        self._resample_every = whole_number("resample_every", resample_every)

    def _next_stretch(self) -> tuple[planning.Belief, int]:
        scale = max(self._reward_scale, self._highest, -self._lowest)
        belief = planning.posterior_draw(self._experience, scale, self._prior_count, self._world.generator)
        return belief, self._resample_every


class UCRL2(Explorer):
    """Optimism (Jaksch, Ortner and Auer, 2010): plays the best plausible model until some visit count doubles.

    It plans for the agent's discount or horizon, where the paper plans for the average reward.

    Args:
        reward_scale: the highest reward to hope for, raised to the highest seen.
        delta: the chance that the paper's confidence sets fail.
        confidence_scale: multiplies their radii. At the paper's 1 they take millions of steps to shrink.
    """

    def __init__(
        self,
        env: Any,
        *,
        seed: int = 0,
        discount: float | None = None,
        reward_scale: float = 1.0,
        delta: float = 0.05,
        confidence_scale: float = 0.05,
    ) -> None:
        super().__init__(env, seed, discount, reward_scale, one_episode=False)
        self._confidence = positive("delta", delta, most=1), positive("confidence_scale", confidence_scale)

    def _next_stretch(self) -> tuple[planning.Belief, int]:
        np.maximum(1, self._experience.visits, out=self._diary.quota)
        highest = max(self._reward_scale, self._highest)
        return planning.most_hopeful(self._experience, self._lowest, highest, *self._confidence), _UNLIMITED
