"""HMM inference beside hmmlearn, and tagging beside NLTK's TnT.

Tagging needs UD English EWT in the folder ud/ under MDPGYM_TEST_DATA. Run alone, this prints the accuracies.
"""

import os
import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from harness import Comparison, best_time, require_agreement
from hmmlearn.hmm import CategoricalHMM
from nltk.tag import TnT

import mdpgym

STEPS, SYMBOLS, SHORT = 100_000, 100, 20
NO_TREEBANK = "Tagging is left out: set MDPGYM_TEST_DATA to a folder whose ud/ holds UD English EWT."


def compare_inference(n_states, length):
    random = np.random.default_rng(0)
    shapes = (n_states, None), (n_states, n_states), (SYMBOLS, n_states)
    tables = [random.dirichlet(np.ones(width), rows) for width, rows in shapes]
    hmm = mdpgym.HMM(*tables)
    sequences = hmm.sample(length, count=STEPS // length, seed=0)[1]
    stacked = np.concatenate(sequences)[:, None], [length] * len(sequences)
    peers = [CategoricalHMM(n_states, implementation=kind) for kind in ("log", "scaling")]
    for peer in peers:
        peer.startprob_, peer.transmat_, peer.emissionprob_ = tables
    for name, ours, theirs, difference in (
        ("Viterbi", hmm.viterbi, "decode", lambda a, b: abs(a[1].sum() / b[0] - 1)),
        ("Posteriors", hmm.posteriors, "predict_proba", lambda a, b: np.abs(np.vstack(a) - b).max()),
    ):
        work = f"{name}, {n_states} states, {len(sequences):,} x {length:,} steps"
        our_time, answer = best_time(partial(ours, sequences), 0.5)
        runs = [best_time(partial(getattr(peer, theirs), *stacked), 0.5) for peer in peers]
        require_agreement(work, difference(answer, runs[1][1]), 1e-9)
        yield Comparison(work, our_time, "hmmlearn", min(run[0] for run in runs), 2 if n_states == 4 else 3)


def treebank(column):
    folder = Path(os.environ["MDPGYM_TEST_DATA"], "ud")
    train, dev = (mdpgym.read_corpus(folder / f"en_ewt-ud-{part}.conllu", column) for part in ("train", "dev"))
    return train, [[word for word, _ in pairs] for pairs in dev], [tag for pairs in dev for _, tag in pairs]


def trained_tnt(sentences):
    peer = TnT(C=True)
    peer.train(sentences)
    return peer


def compare_tagging(column):
    train, text, gold = treebank(column)
    our_time, tagger = best_time(lambda: mdpgym.Tagger.fit(train))
    their_time, peer = best_time(lambda: trained_tnt(train))
    yield Comparison(f"Training a tagger, {column.upper()}", our_time, "TnT", their_time)
    theirs, work = best_time(lambda: peer.tag_sents(text))[0], f"Tagging {len(gold):,} words, {column.upper()}"
    yield Comparison(work, best_time(lambda: tagger.tag_all(text))[0], "TnT", theirs, 5)
    yield Comparison(f"{work}, a call a sentence", best_time(lambda: [*map(tagger.tag, text)])[0], "TnT", theirs)


def measure(quick):
    for n_states, length in product((4, 17, 49), (STEPS,) if quick else (STEPS, SHORT)):
        yield from compare_inference(n_states, length)
    if "MDPGYM_TEST_DATA" not in os.environ:
        print(NO_TREEBANK, file=sys.stderr)
        return
    for column in ("upos", "xpos"):
        yield from compare_tagging(column)


def print_accuracies(column, count):
    train, text, gold = treebank(column)
    train, words = train[:count], [word for sentence in text for word in sentence]
    tagger = mdpgym.Tagger.fit(train)
    unseen = np.array([word not in tagger for word in words])
    print(f"{column.upper()}, trained on {len(train):,} sentences: all / unseen words")
    for name, tags in {
        "Tagger": tagger.tag_all(text),
        "Tagger, textbook": mdpgym.Tagger.fit(train, order=1, common_words=0).tag_all(text),
        "TnT": [[tag for _, tag in pairs] for pairs in trained_tnt(train).tag_sents(text)],
        "most frequent tag": [tagger.most_frequent_tags(words)],
    }.items():
        right = np.concatenate(tags) == gold
        print(f"  {name:18} {100 * right.mean():.2f} / {100 * right[unseen].mean():.2f}")


if __name__ == "__main__":
    if "MDPGYM_TEST_DATA" not in os.environ:
        sys.exit(NO_TREEBANK)
    for count, column in product((None, 1500), ("upos", "xpos")):
        print_accuracies(column, count)
