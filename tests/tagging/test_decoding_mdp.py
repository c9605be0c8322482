"""Value iteration, policy iteration and Viterbi are three ways to the same tags."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.hmms import random_hmm

import mdpgym
from mdpgym.formats.corpus import read_corpus
from mdpgym.tagging.english import english_hmm
from mdpgym.tagging.tagger import Tagger

METHODS = ["auto", "value_iteration", "policy_iteration"]


def solved(mdp, method):
    """The tags that the optimal policy plays, and their value."""
    solution, env = mdpgym.solve(mdp, method=method), mdpgym.make_env(mdp)
    (state, _), tags, ended = env.reset(seed=0), [], False
    while not ended:
        tags.append(mdp.actions[solution.policy[state]])
        state, _, ended, _, _ = env.step(solution.policy[state])
    return tags, solution.start_value


@pytest.mark.parametrize("method", METHODS)
def test_the_king_of_france(method):
    words = ["The", "present", "King", "of", "France", "is", "bald"]
    mdp = english_hmm().decoding_mdp(words)
    tags, value = solved(mdp, method)
    assert tags == ["DT", "JJ", "NN", "IN", "NN", "VB", "JJ"]
    assert value == pytest.approx(english_hmm().viterbi(words)[1])
    assert mdp.states[:2] == ((0, None), (1, "DT"))


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 4), st.lists(st.integers(0, 2), min_size=1, max_size=7), st.booleans())
def test_models_with_dead_ends(seed, n_states, symbols, ends):
    hmm = random_hmm(seed, n_states, 3, zeros=0.4, ends=ends)
    assume(hmm.log_likelihood(symbols) > -np.inf)
    for method in METHODS:
        assert solved(hmm.decoding_mdp(symbols), method)[1] == pytest.approx(hmm.viterbi(symbols)[1], abs=1e-7)


@pytest.mark.parametrize("options", [{"order": 1, "common_words": 0}, {"order": 1}, {"order": 2}], ids=str)
def test_real_sentences(data_folder, options):
    corpus = read_corpus(data_folder / "ud" / "en_ewt-ud-dev.conllu")
    tagger = Tagger.fit(corpus[:1000], **options)
    for sentence in corpus[1000::100]:
        words = [word for word, _ in sentence]
        for method in METHODS:
            assert solved(tagger.decoding_mdp(words), method)[0] == tagger.tag(words)
