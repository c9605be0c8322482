"""HMM inference beside hmmlearn, and tagging beside NLTK's TnT, on one thread.

    python scripts/benchmarks/tagging.py [--treebank FOLDER]

FOLDER holds one *train.conllu and one *dev.conllu. Each time is the best of several, after a first call.
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from nltk.tag import TnT

import mdpgym

STEPS, SYMBOLS, SHORT = 100_000, 100, 20


def seconds(*calls, repeats=5):
    """The calls take turns, so that a change in the machine's load falls on all of them."""
    times = [[timeit.timeit(call, number=1, timer=time.process_time) for call in calls] for _ in range(repeats + 1)]
    return np.min(times[1:], axis=0)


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
    np.testing.assert_allclose(hmm.viterbi(sequences)[1].sum(), peers[1].decode(*stacked)[0])
    np.testing.assert_allclose(np.vstack(hmm.posteriors(sequences)), peers[1].predict_proba(*stacked), atol=1e-9)
    for name, theirs in (("viterbi", "decode"), ("posteriors", "predict_proba")):
        calls = [partial(getattr(peer, theirs), *stacked) for peer in peers]
        ours, *others = seconds(partial(getattr(hmm, name), sequences), *calls, repeats=3)
        case = f"{name}, {n_states} states, {len(sequences):,} x {length:,} steps"
        print(f"| {case} | {ours * 1e3:.1f} ms | {min(others) * 1e3:.1f} ms | {min(others) / ours:.1f}x |")


def compare_taggers(folder, column, count):
    train, dev = (mdpgym.read_corpus(next(folder.glob(f"*{part}.conllu")), column) for part in ("train", "dev"))
    tagger, peer = mdpgym.Tagger.fit(train[:count]), TnT(C=True)
    peer.train(train[:count])
    text = [[word for word, _ in sentence] for sentence in dev]
    gold = np.array([tag for sentence in dev for _, tag in sentence])
    unseen = np.array([word not in tagger for words in text for word in words])
    print(f"\n{column.upper()}, trained on {len(train[:count]):,} sentences: accuracy, all / unseen words")
    for name, tags in {
        "Tagger": tagger.tag_all(text),
        "Tagger, textbook": mdpgym.Tagger.fit(train[:count], order=1, common_words=0).tag_all(text),
        "TnT": [[tag for _, tag in peer.tag(words)] for words in text],
        "most frequent tag": [tagger.most_frequent_tags([word for words in text for word in words])],
    }.items():
        right = np.concatenate(tags) == gold
        print(f"  {name:18} {100 * right.mean():.2f} / {100 * right[unseen].mean():.2f}")
    at_once, singly, theirs = len(gold) / seconds(
        lambda: tagger.tag_all(text), lambda: list(map(tagger.tag, text)), lambda: peer.tag_sents(text)
    )
    print(f"  words a second: TnT {theirs:,.0f}; tag_all {at_once:,.0f} ({at_once / theirs:.1f}x);", end=" ")
    print(f"tag {singly:,.0f} ({singly / theirs:.1f}x)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--treebank", type=Path, metavar="FOLDER")
    folder = parser.parse_args().treebank
    print("| case | mdpgym | hmmlearn, the faster of its two | ratio |\n| --- | --- | --- | --- |")
    for n_states in (4, 17, 49):
        for length in (STEPS, SHORT):
            compare_inference(n_states, length)
    if folder:
        for column, count in (("upos", None), ("xpos", None), ("upos", 1500), ("xpos", 1500)):
            compare_taggers(folder, column, count)
