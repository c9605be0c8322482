"""Exact scores for tagging agents, by a pass over the (position, previous tag) lattice of held-out sentences."""

import hashlib
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from mdpgym.envs.tagging import TaggingEnv
from mdpgym.errors import InputError
from mdpgym.models.hmm_inputs import check_cells
from mdpgym.models.policy import policy_table
from mdpgym.scoring.policies import PolicyFunction, has_memory, policy_function, sb3_network
from mdpgym.scoring.scorer import Scorer, Value
from solvers.arrays import EPS, Bools, Floats, Ints
from solvers.hmm.forward_backward import lagged, smoothed
from solvers.hmm.viterbi import viterbi

_NUMBERS_AT_ONCE = 2_000_000
_PASSES, _STUDENT_T = 8, 2.365  # for a 95% interval from this many passes


class TaggingScorer(Scorer):
    """Values are the reward per word over the held-out sentences.

    Under "accuracy" on a corpus, a tag earns 1 if it is the gold tag. The fitted HMM's best guess from the
    words in view is a reference, which an agent may beat. On sampled sentences, a tag earns its probability of
    being right given the words shown so far. That has the same mean as the reward, without the luck of the
    hidden tags, so no policy that reads only observations can beat the same best guess.

    Under "log_probability" the Viterbi path is the optimum if the whole sentence is in view, else a bound.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        game = env.unwrapped
        if not isinstance(game, TaggingEnv):
            raise InputError(f"{game} is not a tagging environment.")
        self._task, self._view, self._reward = task, view, _ = game.task, game.view, game.reward
        self._batch = batch = task.held_out.words
        self._n_tags = len(task.tags)
        # For learners. Whether a tag is right does not depend on the tags played before it.
        self.discount = 0.0 if self._reward == "accuracy" else 1.0
        check_cells(
            "The held-out words by tags and words in view", len(batch.symbols), 4 * self._n_tags + view.lookahead
        )
        sentences = batch.split(batch.symbols)
        self._windows = np.concatenate([view.windows(words)[:-1] for words in sentences])
        self._depth = np.arange(len(batch.symbols)) - np.repeat(batch.offsets[:-1], batch.lengths)
        best_paths, best_logs = viterbi(task.trellis, batch)
        sees_all = view.lookahead >= batch.lengths.max()
        # A step pays `_by_word[position, tag] + _by_previous[previous, tag]`, and -inf masks the tag.
        if self._reward == "log_probability":
            self._by_word = np.concatenate([task.word_logs(words) for words in sentences])
            self._by_previous = task.moves
            self.objective = "the log-probability per word of the held-out sentences with the agent's tags"
            self.optimum = viterbi_value = float(best_logs.sum() / len(batch.symbols))
            self.optimum_kind = "exact" if sees_all else "upper_bound"
        else:
            in_view = lagged(task.trellis, batch, view.lookahead)
            right = in_view if task.is_sampled else task.held_out.tags[:, None] == np.arange(self._n_tags)
            self._by_word = np.where(task.can_emit(batch.symbols), right, -np.inf)
            self._by_previous = np.zeros_like(task.moves)
            self.objective = f"the {'expected ' * task.is_sampled}share of held-out words that get the right tag"
            self.optimum = _mean_at(right, in_view.argmax(axis=1))
            self.optimum_kind = "exact" if task.is_sampled else "reference"
            # Viterbi reads the whole sentence, so its chance of being right is taken given all of it.
            viterbi_value = _mean_at(smoothed(task.trellis, batch).states if task.is_sampled else right, best_paths)
        self._lay_out_nodes()
        largest = sum(np.abs(part[part > -np.inf]).max() for part in (self._by_word, self._by_previous))
        self.optimum_error = float(8 * EPS * (self._n_tags + 64) * batch.lengths.max() * max(largest, 1))
        self.uniform = self._mean_reward(lambda nodes, masks: np.full(masks.shape, 1 / self._n_tags))
        baseline = np.eye(self._n_tags)[task.most_frequent[batch.symbols]]
        if self._reward == "accuracy" and not task.is_sampled:
            # As published, even where the model rules out the commonest tag for an unseen word.
            usual = _mean_at(right, baseline.argmax(axis=1))
        else:
            usual = self._mean_reward(lambda nodes, masks: baseline[self._positions[nodes]])
        self.baselines = {"Viterbi": viterbi_value, "most frequent tag": usual}

    def _lay_out_nodes(self) -> None:
        """Each (position, previous tag) that may occur, ordered by depth in the sentence."""
        possible = np.zeros((len(self._depth), self._n_tags + 1), bool)
        possible[1:, :-1] = self._by_word[:-1] > -np.inf
        possible[self._depth == 0] = np.arange(self._n_tags + 1) == self._n_tags
        positions, previous = possible.nonzero()
        order = np.argsort(self._depth[positions], kind="stable")
        self._positions, self._previous = positions[order], previous[order]

    def value(self, policy: Any, *, greedy: bool = True) -> Value:
        """Besides what `policy_function` accepts, index observations allow a table of actions or probabilities."""
        if has_memory(policy):
            return self._estimate(sb3_network(policy), greedy)
        function = policy_function(policy, greedy=greedy) or self._table_function(policy)

        def choose(nodes: slice, masks: Bools) -> Floats:
            return function(self._view(self._windows[self._positions[nodes]], self._previous[nodes]), masks)

        return Value(self._mean_reward(choose), self.optimum_error)

    def fingerprint(self) -> str:
        described = (self._task.fingerprint(), self._reward, self._view.by_word.ndim, self._view.lookahead)
        return hashlib.sha256(repr(described).encode()).hexdigest()

    def _table_function(self, policy: Any) -> PolicyFunction:
        space = self._view.space
        if not isinstance(space, gymnasium.spaces.Discrete):
            raise InputError('A table cannot describe a policy on features. Give a function, or use "index".')
        table = policy_table(policy, int(space.n), self._n_tags, None, "observation")[0]
        return lambda observations, _: table[observations]

    def _rewards(self, positions: Ints, previous: Ints) -> tuple[Floats, Bools]:
        rewards = self._by_word[positions] + self._by_previous[previous]
        masks = rewards > -np.inf
        return np.where(masks, rewards, 0.0), masks

    def _mean_reward(self, choose: Callable[[slice, Bools], Floats]) -> float:
        """Push the chance of reaching each node forward. `choose(nodes, masks)` gives their (n, N) policies."""
        # Row p is the distribution of the tag before position p; the first words all follow the start.
        reached = np.zeros((len(self._depth) + 1, self._n_tags + 1))
        reached[self._batch.offsets[:-1], -1] = 1
        total = 0.0
        at_once = max(1, _NUMBERS_AT_ONCE // ((self._n_tags + 1) * (self._view.lookahead + 2)))
        for start in range(0, len(self._positions), at_once):
            nodes = slice(start, start + at_once)
            positions, previous = self._positions[nodes], self._previous[nodes]
            rewards, masks = self._rewards(positions, previous)
            played = _as_played(choose(nodes, masks), masks)
            cuts = np.flatnonzero(np.diff(self._depth[positions])) + 1
            for layer in np.split(np.arange(len(positions)), cuts):
                flow = reached[positions[layer], previous[layer], None] * played[layer]
                total += float((flow * rewards[layer]).sum())
                firsts = np.flatnonzero(np.diff(positions[layer], prepend=-1))
                reached[positions[layer][firsts] + 1, :-1] += np.add.reduceat(flow, firsts)
        return total / len(self._depth)

    def _estimate(self, network: Any, greedy: bool) -> Value:
        """A recurrent network has no lattice, so it plays all the sentences side by side, several times."""
        from mdpgym.agents.sb3_policy import recurrent_step

        random, lengths = np.random.default_rng(0), self._batch.lengths
        means = np.zeros(_PASSES)
        for number in range(_PASSES):
            memory, previous = None, np.full(len(lengths), self._n_tags)
            for depth in range(lengths.max()):
                # A sentence that has ended stays on its last word, and earns nothing more.
                going, positions = depth < lengths, self._batch.offsets[:-1] + np.minimum(depth, lengths - 1)
                rewards, masks = self._rewards(positions, previous)
                chosen, memory = recurrent_step(network, self._view(self._windows[positions], previous), memory, greedy)
                played = _as_played(chosen, masks)
                means[number] += (played * rewards)[going].sum() / len(self._depth)
                drawn = (played / random.exponential(size=played.shape)).argmax(axis=1)
                previous = np.where(depth + 1 < lengths, drawn, previous)
        return Value(float(means.mean()), float(_STUDENT_T * means.std(ddof=1) / _PASSES**0.5), "estimate")


def _as_played(chosen: Floats, masks: Bools) -> Floats:
    """A masked tag is played as a uniformly random allowed one."""
    return masks * (chosen + ((chosen * ~masks).sum(axis=1) / masks.sum(axis=1))[:, None])


def _mean_at(table: np.ndarray, columns: Ints) -> float:
    return float(table[np.arange(len(table)), columns].mean())
