"""Exact scores for tagging agents, by a pass over the (position, previous tag) lattice of held-out sentences."""

import hashlib
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from mdpgym.envs.tagging import TaggingEnv
from mdpgym.errors import InputError
from mdpgym.models.inputs import check_cells
from mdpgym.models.policy import as_played, policy_table
from mdpgym.scoring.policies import PolicyFunction, has_memory, policy_function, sb3_network
from mdpgym.scoring.scorer import Scorer, Value
from mdpgym.wrappers.layers import layers_of, require_harmless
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
        *wrappers, core = layers_of(env)
        if not isinstance(core, TaggingEnv):
            raise InputError(f"{core} is not a tagging environment.")
        require_harmless(wrappers)
        self._task, self._view, self._reward = core.task, core.view, core.reward
        self._batch = batch = core.task.held_out.words
        self._n_tags = len(core.task.tags)
        check_cells("Scoring the held-out words", len(batch.symbols), 4 * self._n_tags + core.view.lookahead)
        self._windows = np.concatenate([core.view.windows(words)[:-1] for words in batch.split(batch.symbols)])
        self._depth = np.arange(len(batch.symbols)) - np.repeat(batch.offsets[:-1], batch.lengths)
        # A step pays `_by_word[position, tag] + _by_previous[previous, tag]`, and -inf masks the tag.
        viterbi_value = self._pay_accuracy() if core.reward == "accuracy" else self._pay_log_probability()
        self._lay_out_nodes()
        largest = sum(np.abs(part[part > -np.inf]).max() for part in (self._by_word, self._by_previous))
        self.optimum_error = float(8 * EPS * (self._n_tags + 64) * batch.lengths.max() * max(largest, 1))
        self.uniform = self._mean_reward(lambda _, masks: np.full(masks.shape, 1 / self._n_tags))
        self.baselines = {"Viterbi": viterbi_value, "most frequent tag": self._most_frequent_value()}

    def _pay_log_probability(self) -> float:
        """Set the rewards and the optimum, and return the value of the Viterbi paths."""
        task, batch = self._task, self._batch
        self._by_word = np.concatenate([task.word_logs(words) for words in batch.split(batch.symbols)])
        self._by_previous = task.moves
        self.discount = 1.0
        self.objective = "log-probability per word of the held-out sentences, with the agent's tags"
        self.optimum = float(viterbi(task.trellis, batch)[1].sum() / len(batch.symbols))
        self.optimum_kind = "exact" if self._view.lookahead >= batch.lengths.max() else "upper_bound"
        return self.optimum

    def _pay_accuracy(self) -> float:
        """Set the rewards and the optimum, and return the value of the Viterbi paths."""
        task, batch = self._task, self._batch
        in_view = lagged(task.trellis, batch, self._view.lookahead)
        right = in_view if task.is_sampled else task.held_out.tags[:, None] == np.arange(self._n_tags)
        self._by_word = np.where(task.can_emit(batch.symbols), right, -np.inf)
        self._by_previous = np.zeros_like(task.moves)
        self.discount = 0.0  # for learners: whether a tag is right does not depend on the tags played before
        self.objective = f"{'expected ' * task.is_sampled}share of held-out words that get the right tag"
        self.optimum = _mean_at(right, in_view.argmax(axis=1))
        self.optimum_kind = "exact" if task.is_sampled else "reference"
        # Viterbi reads the whole sentence, so its chance of being right is taken given all of it.
        right_given_all = smoothed(task.trellis, batch).states if task.is_sampled else right
        return _mean_at(right_given_all, viterbi(task.trellis, batch)[0])

    def _most_frequent_value(self) -> float:
        tags = self._task.most_frequent[self._batch.symbols]
        if self._reward == "accuracy" and not self._task.is_sampled:
            # As usually published, even where the model rules out the commonest tag for an unseen word.
            return float(np.mean(tags == self._task.held_out.tags))
        return self._mean_reward(lambda nodes, _: np.eye(self._n_tags)[tags[self._positions[nodes]]])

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
            played = as_played(choose(nodes, masks), masks)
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
                played = as_played(chosen, masks)
                means[number] += (played * rewards)[going].sum() / len(self._depth)
                drawn = (played / random.exponential(size=played.shape)).argmax(axis=1)
                previous = np.where(depth + 1 < lengths, drawn, previous)
        return Value(float(means.mean()), float(_STUDENT_T * means.std(ddof=1) / _PASSES**0.5), "estimate")


def _mean_at(table: np.ndarray, columns: Ints) -> float:
    return float(table[np.arange(len(table)), columns].mean())
