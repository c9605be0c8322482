import itertools
import pickle

import gymnasium
import numpy as np
import pytest
from support.hmms import marginals, random_hmm

import mdpgym
from mdpgym.envs.tagging import TaggingEnv
from mdpgym.errors import InputError
from mdpgym.models.hmm import HMM
from mdpgym.scoring import tagging
from mdpgym.scoring.tagging import TaggingScorer
from mdpgym.tagging.english import english_corpus


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "english.txt"
    path.write_text("".join(" ".join(map("/".join, pairs)) + "\n" for pairs in english_corpus()))
    return path


class RandomAgent:
    """A fixed, erratic policy that depends on all of its observation."""

    def __init__(self, env):
        self.n_tags = env.action_space.n

    def policy(self, observations, *, greedy):
        rows = np.asarray(observations, float).reshape(len(observations), -1)
        phases = rows @ np.arange(1, rows.shape[1] + 1)
        weights = np.exp(3 * np.sin(phases[:, None] * np.arange(1, self.n_tags + 1)))
        return weights / weights.sum(axis=1, keepdims=True)


def played(env, act, passes):
    """The reward per word from really playing the held-out sentences, and its standard error."""
    env.reset(seed=0)
    totals = np.zeros((passes, env.task.held_out.size))
    for repeat, number in np.ndindex(totals.shape):
        (observation, _), ended, first = env.reset(options={"held_out": number}), False, True
        while not ended:
            observation, reward, ended, _, _ = env.step(act(observation, first))
            totals[repeat, number] += reward
            first = False
    words = len(env.task.held_out.tags)
    return totals.sum(axis=1).mean() / words, np.sqrt(totals.var(axis=0, ddof=1).sum() / passes) / words


@pytest.mark.parametrize("reward", ["accuracy", "log_probability"])
@pytest.mark.parametrize("encoding", ["index", "features"])
def test_what_is_played_is_what_is_scored(corpus, reward, encoding):
    env = TaggingEnv(corpus, reward=reward, encoding=encoding)
    agent, scorer, random = RandomAgent(env), TaggingScorer(env), np.random.default_rng(0)

    def act(observation, _):
        return agent.policy([observation], greedy=True)[0].cumsum().searchsorted(random.random())

    mean, error = played(env, act, 150)
    assert abs(scorer.value(agent).value - mean) < 4 * error
    mean, error = played(env, lambda *_: random.integers(agent.n_tags), 150)
    assert abs(scorer.uniform - mean) < 4 * error


@pytest.mark.parametrize("seed", range(4))
def test_the_lattice_pass_equals_the_decoding_mdps_value(seed):
    hmm = random_hmm(seed, 3, 2, zeros=0.35)
    env = TaggingEnv(hmm=hmm, length=3, reward="log_probability")
    table = np.random.default_rng(seed).dirichlet(np.ones(3), env.observation_space.n)
    sentences, counts = np.unique(env.task.held_out.words.symbols.reshape(-1, 3), axis=0, return_counts=True)
    total = 0.0
    for words, count in zip(sentences, counts, strict=True):
        mdp = hmm.decoding_mdp(words)
        shown = [(3 if previous is None else previous) * 3 + words[at] for at, previous in mdp.states[:-1]]
        total += count * mdpgym.evaluate(mdp, table[[*shown, 0]]).start_value
    assert TaggingScorer(env).value(table).value == pytest.approx(total / 3000, abs=1e-8)


@pytest.mark.parametrize("lookahead", [0, 1, 2, 3, "all"])
def test_the_optimum_for_accuracy_is_the_best_guess_from_the_words_in_view(lookahead):
    hmm = random_hmm(5, 3, 2, zeros=0, spread=4)
    env = TaggingEnv(hmm=hmm, length=3, encoding="features", lookahead=lookahead)
    sentences, counts = np.unique(env.task.held_out.words.symbols.reshape(-1, 3), axis=0, return_counts=True)
    ahead = env.view.lookahead
    best = [[marginals(hmm, words[: t + ahead + 1])[t].max() for t in range(3)] for words in sentences]
    scorer = TaggingScorer(env)
    assert scorer.optimum == pytest.approx(np.average(np.mean(best, axis=1), weights=counts))
    assert scorer.optimum_kind == "exact"


def test_no_table_beats_the_optimum_and_the_best_reaches_it_when_memory_is_useless():
    hmm = HMM([0.3, 0.7], [[0.3, 0.7], [0.3, 0.7]], [[0.9, 0.1], [0.2, 0.8]])
    for reward in ("accuracy", "log_probability"):
        scorer = TaggingScorer(TaggingEnv(hmm=hmm, length=3, reward=reward))
        tables = (
            np.pad(np.reshape(actions, (3, 2)), ((0, 0), (0, 1))) for actions in itertools.product([0, 1], repeat=6)
        )
        assert max(scorer.value(table.ravel()).value for table in tables) == pytest.approx(scorer.optimum)


def test_the_expected_accuracy_is_the_mean_of_the_rewards():
    env = TaggingEnv()
    table = np.tile(np.append(env.task.most_frequent, 0), len(env.task.tags) + 1)
    scorer = TaggingScorer(env)
    assert scorer.value(table).value == pytest.approx(scorer.baselines["most frequent tag"])
    assert scorer.value(table).value == pytest.approx(played(env, lambda seen, _: table[seen], 2)[0], abs=0.012)
    assert scorer.uniform < scorer.baselines["most frequent tag"] < scorer.optimum < scorer.baselines["Viterbi"]


def test_viterbi_is_within_reach_only_with_the_sentence_in_view():
    hmm = random_hmm(5, 2, 3, zeros=0, spread=4)
    options = {"hmm": hmm, "length": 3, "reward": "log_probability", "encoding": "features"}
    assert TaggingScorer(TaggingEnv(**options, lookahead=1)).optimum_kind == "upper_bound"
    env = TaggingEnv(**options, lookahead="all")

    def decode(observation):
        previous, *words = observation.reshape(-1, 3)
        future = np.ones(2)
        for scores in reversed([scores[:2] / env.task.tag_shares for scores in words if not scores[2]]):
            here = scores * future
            future = (hmm.transitions * here).max(axis=1)
        return int((np.vstack([hmm.transitions, hmm.initial])[previous.argmax()] * here).argmax())

    scorer = TaggingScorer(env)
    assert scorer.optimum_kind == "exact" and scorer.optimum == scorer.baselines["Viterbi"]
    assert scorer.value(decode).value == pytest.approx(scorer.optimum, abs=scorer.optimum_error)


def test_on_a_corpus_the_model_is_a_reference(corpus):
    assert TaggingScorer(TaggingEnv(corpus)).optimum_kind == "reference"


def test_the_value_survives_pickling_and_small_chunks(corpus, monkeypatch):
    env = TaggingEnv(corpus, reward="log_probability")
    scorer = TaggingScorer(env)
    whole = scorer.value(RandomAgent(env)).value
    monkeypatch.setattr(tagging, "_NUMBERS_AT_ONCE", 200)
    assert pickle.loads(pickle.dumps(scorer)).value(RandomAgent(env)).value == pytest.approx(whole, rel=1e-12)


def test_each_problem_has_its_own_fingerprint(corpus):
    options = [{}, {"reward": "log_probability"}, {"corpus": corpus}]
    options += [{"encoding": "features", "lookahead": lookahead} for lookahead in (0, 1)]
    assert len({TaggingScorer(TaggingEnv(**each)).fingerprint() for each in options * 2}) == len(options)


def test_evaluate_sees_through_harmless_wrappers_and_refuses_others():
    env = gymnasium.make("mdpgym/Tagging-v0")
    table = np.zeros(env.observation_space.n, int)
    counted = gymnasium.wrappers.RecordEpisodeStatistics(env)
    assert mdpgym.evaluate(counted, table).start_value == TaggingScorer(env).value(table).value
    with pytest.raises(InputError, match="TransformReward"):
        TaggingScorer(gymnasium.wrappers.TransformReward(env, abs))


def test_a_table_needs_index_observations():
    with pytest.raises(InputError, match="table cannot"):
        TaggingScorer(TaggingEnv(encoding="features")).value(np.zeros(5, int))


@pytest.mark.slow
def test_a_recurrent_network_gets_an_estimate_that_matches_its_play(corpus):
    env = TaggingEnv(corpus, encoding="features")
    model = pytest.importorskip("sb3_contrib").RecurrentPPO("MlpLstmPolicy", env, seed=0, gamma=0).learn(1000)
    memory = None

    def act(observation, first):
        nonlocal memory
        action, memory = model.predict(observation, None if first else memory, deterministic=True)
        return action

    estimate, (mean, error) = TaggingScorer(env).value(model), played(env, act, 40)
    assert estimate.kind == "estimate" and abs(estimate.value - mean) < 4 * error + 2 * estimate.error


@pytest.mark.slow
def test_ppo_learns_to_tag_sentences_that_it_has_not_seen():
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_checker import check_env
    from stable_baselines3.common.vec_env import DummyVecEnv

    check_env(TaggingEnv(encoding="features"))
    envs = DummyVecEnv([lambda: TaggingEnv(encoding="features")] * 16)
    model = sb3.PPO("MlpPolicy", envs, gamma=0, n_steps=64, batch_size=256, n_epochs=4, learning_rate=3e-3, seed=0)
    scorer = TaggingScorer(TaggingEnv(encoding="features"))
    assert scorer.baselines["most frequent tag"] + 0.05 < scorer.value(model.learn(60_000)).value < scorer.optimum
