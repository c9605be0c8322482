"""Part-of-speech tagging as an environment: an episode is a sentence, and an action is a tag."""

from os import PathLike
from typing import Any

import gymnasium
import numpy as np

from mdpgym.envs.checks import checked_action, no_episode
from mdpgym.envs.tagging_views import view_of
from mdpgym.errors import InputError, suggestion
from mdpgym.models.hmm import HMM
from mdpgym.models.inputs import whole_number
from mdpgym.tagging.english import english_hmm
from mdpgym.tagging.task import TaggingTask, corpus_task, sampled_task
from solvers.arrays import Bools

REWARDS = ("accuracy", "log_probability")


class TaggingEnv(gymnasium.Env):
    """Tag a sentence from left to right. Probes generalisation to unseen inputs, and the use of context.

    Args:
        corpus: a file for `read_corpus`, with `tags` as its column. A first-order HMM is fitted to it.
        held_out: the file on which agents are scored. By default the last tenth of `corpus` is set aside.
        hmm: a model to sample sentences from instead, of `length` words if it has no end event. With neither
            this nor a corpus, a small built-in model of English.
        reward: "accuracy" pays 1 for the gold tag. "log_probability" pays log p(tag | previous tag) +
            log p(word | tag), and the end event at the last word.
        encoding: "index" is one number for the previous tag and the word. "features" is the previous tag,
            and the emission scores of this word and of `lookahead` more (2 by default; "all" for the sentence).

    A tag that cannot emit the word is masked; under "log_probability" so is any tag that would make the path
    impossible. A masked tag is played as a uniformly random allowed one, and `info["forbidden_action"]` says so.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 2}  # noqa: RUF012
    file_arguments = ("corpus", "held_out")

    def __init__(
        self,
        corpus: str | PathLike[str] | None = None,
        held_out: str | PathLike[str] | None = None,
        tags: str = "upos",
        hmm: HMM | None = None,
        length: int | None = None,
        reward: str = "accuracy",
        encoding: str = "index",
        lookahead: int | str | None = None,
        render_mode: str | None = None,
    ) -> None:
        if reward not in REWARDS:
            raise InputError(f"Tagging has no reward {reward!r}. {suggestion(reward, REWARDS)}")
        if render_mode not in (None, "ansi"):
            raise InputError(f'Tagging has no render mode {render_mode!r}. Use "ansi".')
        self.task = _task(corpus, held_out, tags, hmm, length)
        self.view = view_of(self.task, encoding, lookahead)
        self.reward = reward
        self.observation_space = self.view.space
        self.action_space = gymnasium.spaces.Discrete(len(self.task.tags))
        self.render_mode = render_mode
        self._words = self._gold = np.empty(0, np.int64)
        self._played: list[int] = []
        self._mask = np.ones(len(self.task.tags), bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        """Draw a training sentence. `options={"held_out": k}` plays the k-th held-out sentence instead."""
        super().reset(seed=seed)
        if options and "held_out" in options:
            number, count = whole_number("held_out", options["held_out"], 0), self.task.held_out.size
            if number >= count:
                raise InputError(f"There is no held-out sentence {number}. Give one from 0 to {count - 1}.")
            self._words, self._gold = self.task.held_out.sentence(number)
        else:
            self._words, self._gold = self.task.draw(self.np_random)
        self._windows = self.view.windows(self._words)
        self._allowed = self.task.can_emit(self._words)
        if self.reward == "log_probability":
            self._word_logs = self.task.word_logs(self._words)
        self._played = []
        return self._arrive(len(self.task.tags), forbidden=False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        tag = checked_action(action, len(self._mask))
        position = len(self._played)
        if position == len(self._words):
            raise no_episode()
        forbidden = not self._mask[tag]
        if forbidden:
            allowed = self._mask.nonzero()[0]
            tag = int(allowed[int(self.np_random.random() * len(allowed))])
        reward = tag == self._gold[position] if self.reward == "accuracy" else self._logs[tag]
        self._played.append(tag)
        observation, info = self._arrive(tag, forbidden)
        return observation, float(reward), position + 1 == len(self._words), False, info

    def action_masks(self) -> Bools:
        """(N,): the tags allowed now."""
        return self._mask.copy()

    def render(self) -> Any:
        """The sentence as word/TAG so far, with the gold tag after a wrong one and the next word in brackets."""
        if self.render_mode is None:
            return None
        tags, pieces = self.task.tags, [str(self.task.words[word]) for word in self._words.tolist()]
        for position, (tag, gold) in enumerate(zip(self._played, self._gold.tolist(), strict=False)):
            correction = "" if tag == gold else f"({tags[gold] if gold >= 0 else '?'})"
            pieces[position] += f"/{tags[tag]}{correction}"
        if len(self._played) < len(pieces):
            pieces[len(self._played)] = f"[{pieces[len(self._played)]}]"
        return " ".join(pieces) + "\n"

    def _arrive(self, previous: int, forbidden: bool) -> tuple[Any, dict[str, Any]]:
        position = len(self._played)
        if position == len(self._words):
            self._mask = np.ones_like(self._mask)
        elif self.reward == "accuracy":
            self._mask = self._allowed[position]
        else:
            self._logs = self.task.moves[previous] + self._word_logs[position]
            self._mask = self._logs > -np.inf
        observation = self.view(self._windows[position : position + 1], np.array([previous]))[0]
        info = {"action_mask": self._mask.astype(np.int8), "forbidden_action": forbidden}
        return observation if observation.ndim else int(observation), info


def _task(corpus: Any, held_out: Any, tags: str, hmm: HMM | None, length: int | None) -> TaggingTask:
    if corpus is not None:
        if hmm is not None or length is not None:
            raise InputError("Sentences come from corpus= or from hmm= and length=. Give one of the two.")
        for path in (corpus, held_out):
            if not isinstance(path, str | PathLike | None):
                raise InputError(f"A corpus is given by its file's path, not as {path!r:.60}.")
        return corpus_task(corpus, held_out, str(tags))
    if held_out is not None or tags != "upos":
        raise InputError("held_out= and tags= describe a corpus. Give corpus= too.")
    if not isinstance(hmm, HMM | None):
        raise InputError(f"hmm must be an mdpgym.HMM, not {hmm!r:.60}.")
    return sampled_task(hmm or english_hmm(), None if length is None else whole_number("length", length))
