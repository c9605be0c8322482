"""What a tagging agent sees: its own previous tag, the word to tag, and perhaps the words after it."""

from dataclasses import dataclass

import gymnasium
import numpy as np

from mdpgym.errors import InputError, suggestion
from mdpgym.models.inputs import whole_number
from mdpgym.tagging.task import TaggingTask
from solvers.arrays import Ints

DEFAULT_LOOKAHEAD = 2
MAX_FEATURES = 100_000


@dataclass(frozen=True, eq=False)
class TaggingView:
    """Called with (n, lookahead + 1) word numbers and (n,) previous tags, it gives n observations.

    Word -1 is past the end of the sentence, and previous tag N is its start.
    """

    space: gymnasium.Space
    lookahead: int
    by_word: np.ndarray  # a number or a row of features for each word, and last for the end
    by_previous: np.ndarray

    def __call__(self, windows: Ints, previous: Ints) -> np.ndarray:
        if self.by_word.ndim == 1:
            return self.by_previous[previous] + self.by_word[windows[:, 0]]
        return np.concatenate([self.by_previous[previous], self.by_word[windows].reshape(len(windows), -1)], axis=1)

    def windows(self, words: Ints) -> Ints:
        """(T + 1, lookahead + 1): the words in view at each position of a sentence, and after its last."""
        padded = np.concatenate([words, np.full(self.lookahead + 1, -1)])
        return padded[np.arange(len(words) + 1)[:, None] + np.arange(self.lookahead + 1)]


def view_of(task: TaggingTask, encoding: str, lookahead: int | str | None) -> TaggingView:
    if encoding == "index":
        if lookahead not in (None, 0):
            raise InputError(f'An index shows one word, so lookahead={lookahead!r} needs encoding="features".')
        return _indices(task)
    if encoding != "features":
        raise InputError(f"Tagging has no encoding {encoding!r}. {suggestion(encoding, ('index', 'features'))}")
    if lookahead == "all":
        return _features(task, int(task.held_out.words.lengths.max()))
    return _features(task, whole_number("lookahead", DEFAULT_LOOKAHEAD if lookahead is None else lookahead, 0))


def _indices(task: TaggingTask) -> TaggingView:
    """A common word has a number of its own; the others share one for each likeliest tag."""
    n_tags, own = len(task.tags), len(task.indexed)
    shown = own + task.emission_scores.argmax(axis=1)
    shown[task.indexed] = np.arange(own)
    end = own + (n_tags if own < len(task.words) or not task.is_sampled else 0)
    space: gymnasium.Space = gymnasium.spaces.Discrete((n_tags + 1) * (end + 1))
    return TaggingView(space, 0, np.append(shown, end), np.arange(n_tags + 1) * (end + 1))


def _features(task: TaggingTask, lookahead: int) -> TaggingView:
    """Blocks of N + 1: the previous tag or the start, one-hot; then for each word its scores, or the end."""
    width = len(task.tags) + 1
    if (size := width * (lookahead + 2)) > MAX_FEATURES:
        raise InputError(f"A lookahead of {lookahead:,} makes {size:,} features; the limit is {MAX_FEATURES:,}.")
    by_word = np.zeros((len(task.words) + 1, width), np.float32)
    by_word[:-1, :-1] = task.emission_scores
    by_word[-1, -1] = 1
    space = gymnasium.spaces.Box(0, 1, (size,), np.float32)
    return TaggingView(space, lookahead, by_word, np.eye(width, dtype=np.float32))
