"""Exact scoring while Stable-Baselines3 trains."""

from typing import Any

from mdpgym.agents.sb3_import import require_sb3
from mdpgym.models.inputs import whole_number
from mdpgym.scoring.evaluation import scorer_for
from mdpgym.scoring.scorer import Scorer

require_sb3()
from stable_baselines3.common.callbacks import BaseCallback  # noqa: E402

_CHECKPOINTS = 20


class ExactEvalCallback(BaseCallback):
    """Logs the exact value of the greedy policy and of the one that explores, under `exact/`.

    It samples nothing, so training is the same with it as without. Each checkpoint is also appended to `history`.

    Args:
        env: what to score on. By default, the training environment.
        eval_freq: steps between checkpoints, counted over all copies (SB3's own callbacks count calls).
            By default a twentieth of the budget.
            Policies change only between rollouts, so that is when they are scored.
        discount: replaces the model's own.
    """

    def __init__(
        self, env: Any = None, *, eval_freq: int | None = None, discount: float | None = None, verbose: int = 0
    ) -> None:
        super().__init__(verbose)
        self.history: list[dict[str, Any]] = []
        self._env, self._discount, self._scored_at = env, discount, -1
        self._eval_freq = None if eval_freq is None else whole_number("eval_freq", eval_freq)

    def _on_training_start(self) -> None:
        self.scorer: Scorer = scorer_for(self.training_env if self._env is None else self._env, self._discount)
        self._first = self._due = self.model.num_timesteps
        self._interval = self._eval_freq or max(1, (self.model._total_timesteps - self._first) // _CHECKPOINTS)
        if self._scored_at == self._first and self._first:  # learning goes on from the last checkpoint
            self._due += self._interval
        else:
            self._scored_at = -1

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._due:
            self._score()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        if self.model.num_timesteps != self._scored_at:
            self._score()

    def _score(self) -> None:
        step, scorer = self.model.num_timesteps, self.scorer
        self._scored_at = step
        self._due = step + self._interval - (step - self._first) % self._interval
        figures = scorer.checkpoint(self.model)
        self.history.append({"step": step, **figures})
        prefix = "exact" if figures["value_kind"] == "exact" else "estimate"
        for name in ("value", "behaviour_value", "gap", "score"):
            self.logger.record(f"{prefix}/{name}", figures[name])
        self.logger.record(
            "exact/optimum" if scorer.optimum_kind == "exact" else f"exact/{scorer.optimum_kind}", scorer.optimum
        )
        self.logger.record("time/total_timesteps", step, exclude="tensorboard")
        self.logger.dump(step)
        if self.verbose:
            print(
                f"step {step:,}: value {figures['value']:.6g}, optimum {scorer.optimum:.6g}, gap {figures['gap']:.3g}"
            )
