"""A tagging task: a first-order HMM over tags, sentences to learn from, and sentences held out for scoring."""

import hashlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mdpgym.errors import InputError
from mdpgym.formats.corpus import MAX_BYTES, Sentence, read_corpus
from mdpgym.formats.text import read_text
from mdpgym.models.hmm import HMM
from mdpgym.models.inputs import check_cells
from mdpgym.tagging.assessment import check_same_tag_set
from mdpgym.tagging.tagger import Tagger
from solvers.arrays import Bools, Floats, Ints
from solvers.hmm.sampling import SequenceSampler
from solvers.hmm.trellis import Batch, Trellis
from solvers.hmm.viterbi import viable_states

SAMPLED_HELD_OUT = 1000
HELD_OUT_SHARE = 0.1
INDEXED_WORDS = 1000


class Tagged(NamedTuple):
    """Sentences of word numbers, and their tags end to end. A tag that the model lacks is -1."""

    tags: Ints
    words: Batch

    def sentence(self, number: int) -> tuple[Ints, Ints]:
        steps = slice(*self.words.offsets[number : number + 2])
        return self.words.symbols[steps], self.tags[steps]

    @property
    def size(self) -> int:
        return len(self.words.offsets) - 1


class Sampled(NamedTuple):
    sampler: SequenceSampler
    longest: int


@dataclass(frozen=True, eq=False)
class TaggingTask:
    """`tag_shares` is the tags' frequencies, `most_frequent` each word's tag under the usual baseline, and
    `indexed` the words that are common enough to be told apart by number.
    """

    tags: Sequence[Hashable]
    words: Sequence[Hashable]
    trellis: Trellis
    tag_shares: Floats
    most_frequent: Ints
    indexed: Ints
    training: Tagged | Sampled
    held_out: Tagged

    @property
    def is_sampled(self) -> bool:
        """Whether the HMM is the true source of the sentences, and not just fitted to them."""
        return isinstance(self.training, Sampled)

    def draw(self, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The words and gold tags of a training sentence."""
        if isinstance(self.training, Tagged):
            return self.training.sentence(int(random.integers(self.training.size)))
        tags, batch = self.training.sampler.sample(1, self.training.longest, random)
        return batch.symbols, tags

    @cached_property
    def moves(self) -> Floats:
        """(N + 1, N): log p(tag | previous tag), where the last row is the start of the sentence."""
        return np.vstack([self.trellis.transitions, self.trellis.initial])

    @cached_property
    def emission_scores(self) -> Floats:
        """(words, N): p(word | tag) times the tag's frequency, scaled to sum to 1. So p(tag | word)."""
        scores = self.trellis.linear.likelihoods * self.tag_shares
        return scores / np.maximum(scores.sum(axis=1, keepdims=True), 1e-300)

    @cached_property
    def _has_dead_ends(self) -> bool:
        return bool(np.isinf(self.trellis.transitions).any() or np.isinf(self.trellis.final).any())

    def word_logs(self, words: Ints) -> Floats:
        """(T, N): log p(word | tag), with the end event at the last word, and -inf before a dead end."""
        logs = self.trellis.likelihoods[words]
        logs[-1] += self.trellis.final
        if self._has_dead_ends:
            logs[~viable_states(self.trellis, words)] = -np.inf
        return logs

    def can_emit(self, words: Ints) -> Bools:
        return self.trellis.likelihoods[words] > -np.inf

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((tuple(self.tags), tuple(self.words))).encode())
        sentences = [self.held_out] if isinstance(self.training, Sampled) else [self.held_out, self.training]
        for tags, words in sentences:
            for array in (tags, *words):
                digest.update(array.data)
        if self.is_sampled:  # a fitted model follows from its corpus, though its last bits vary by machine
            for logs in self.trellis.logs:
                digest.update((np.round(logs, 9) + 0.0).data)
        return digest.hexdigest()


@lru_cache(maxsize=4)
def sampled_task(hmm: HMM, length: int | None) -> TaggingTask:
    source = Sampled(hmm.sampler, hmm.longest_sample(length, SAMPLED_HELD_OUT))
    # A stream of its own, which no integer seed of an episode gives.
    random = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(0x7A6,)))
    held_out = Tagged(*source.sampler.sample(SAMPLED_HELD_OUT, source.longest, random))
    visits = _expected_visits(hmm, length)
    shares = np.maximum(visits / visits.sum(), 1e-12)
    most_frequent = (shares[:, None] * hmm.emissions).argmax(axis=0)
    every_word = np.arange(len(hmm.symbols))
    return TaggingTask(hmm.states, hmm.symbols, hmm.trellis, shares, most_frequent, every_word, source, held_out)


def _expected_visits(hmm: HMM, length: int | None) -> Floats:
    if length is None:
        return hmm.visits_until_end
    visits, now = np.zeros(len(hmm.initial)), hmm.initial
    for _ in range(int(length)):
        visits, now = visits + now, now @ hmm.transitions
    return visits


def corpus_task(corpus: str | PathLike[str], held_out: str | PathLike[str] | None, tags: str) -> TaggingTask:
    """The model is fitted to `corpus`, less its last tenth if there is no `held_out` file."""
    paths = [Path(path) for path in (corpus, held_out) if path is not None]
    files = tuple((path, hashlib.sha256(read_text(path, MAX_BYTES).encode()).digest()) for path in paths)
    if len(files) == 2 and files[0][1] == files[1][1]:
        raise InputError(f"{corpus} is both the corpus and held out. Omit held_out to set its last tenth aside.")
    return _fitted(files, tags)


@lru_cache(maxsize=2)  # each copy of an environment would otherwise fit the model again
def _fitted(files: tuple[tuple[Path, bytes], ...], column: str) -> TaggingTask:
    training, *rest = (read_corpus(path, column) for path, _ in files)
    if rest:
        held_out = rest[0]
    elif len(training) < 2:
        raise InputError(f"{files[0][0]} has one sentence, so none can be held out. Give more, or held_out=.")
    else:
        cut = len(training) - max(1, round(HELD_OUT_SHARE * len(training)))
        training, held_out = training[:cut], training[cut:]
    tagger = Tagger.fit(training, order=1, common_words=0)
    check_same_tag_set([tag for pairs in held_out for _, tag in pairs], tagger.tags)
    tag_numbers = {tag: number for number, tag in enumerate(tagger.tags)}
    numbers: dict[str, int] = {}

    def numbered(sentences: list[Sentence]) -> Tagged:
        words = [np.array([numbers.setdefault(word, len(numbers)) for word, _ in pairs]) for pairs in sentences]
        return Tagged(np.array([tag_numbers.get(tag, -1) for pairs in sentences for _, tag in pairs]), Batch.of(words))

    taught, scored = numbered(training), numbered(held_out)
    words = tuple(numbers)
    check_cells("Words by tags", len(words), 4 * len(tagger.tags))
    counts = np.bincount(taught.words.symbols)
    commonest = np.argsort(-counts, kind="stable")[:INDEXED_WORDS]
    return TaggingTask(
        tags=tagger.tags,
        words=words,
        trellis=tagger.trellis(words),
        tag_shares=np.bincount(taught.tags) / len(taught.tags),
        most_frequent=np.array([tag_numbers[tag] for tag in tagger.most_frequent_tags(words)]),
        indexed=commonest[counts[commonest] > 1],  # the rest teach an agent what to do with unseen words
        training=taught,
        held_out=scored,
    )
