import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mdpgym  # noqa: F401  (registers the environment)
from mdpgym.envs.tagging import TaggingEnv
from mdpgym.errors import InputError
from mdpgym.models.hmm import HMM
from mdpgym.tagging.english import english_hmm

ID = "mdpgym/Tagging-v0"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "train.txt").write_text("the/D can/N\n" * 6 + "we/P can/V\n" * 3 + "we/P swim/V\n")
    (tmp_path / "test.txt").write_text("the/D can/N rusts/V well/R\n")
    return {"corpus": tmp_path / "train.txt", "held_out": tmp_path / "test.txt"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("reward", ["accuracy", "log_probability"])
@pytest.mark.parametrize("encoding", ["index", "features"])
@pytest.mark.parametrize("from_corpus", [False, True])
def test_gymnasiums_checker_passes(files, reward, encoding, from_corpus):
    env = gymnasium.make(ID, reward=reward, encoding=encoding, **(files if from_corpus else {}))
    check_env(env.unwrapped)


def test_the_viterbi_path_earns_its_log_probability():
    env, hmm = TaggingEnv(reward="log_probability"), english_hmm()
    for seed in range(20):
        env.reset(seed=seed)
        path, log_probability = hmm.viterbi([hmm.symbols[word] for word in env._words])
        steps = [env.step(hmm.states.index(tag)) for tag in path]
        assert sum(step[1] for step in steps) == pytest.approx(log_probability)
        assert [step[2] for step in steps] == [False] * (len(path) - 1) + [True]
        assert not any(step[4]["forbidden_action"] for step in steps)


def test_a_corpus_pays_for_gold_tags_and_renders_mistakes(files):
    env = TaggingEnv(**files, render_mode="ansi")
    env.reset(options={"held_out": 0})
    assert env.render() == "[the] can rusts well\n"
    assert [env.step(env.task.tags.index(tag))[1] for tag in "DV"] == [1, 0]
    assert env.render() == "the/D can/V(N) [rusts] well\n"
    assert [env.step(env.task.tags.index(tag))[1] for tag in "VV"] == [1, 0]
    assert env.render().endswith("well/V(?)\n")
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_held_out_sentences_are_neither_played_nor_fitted(files):
    env = TaggingEnv(files["corpus"], render_mode="ansi")
    seen = set()
    for seed in range(100):
        env.reset(seed=seed)
        seen.add(env.render())
    assert seen == {"[the] can\n", "[we] can\n"}
    env.reset(options={"held_out": 0})
    assert env.render() == "[we] swim\n"
    assert env.task.tags[env.task.most_frequent[env.task.words.index("swim")]] != "V"


def test_a_changed_file_is_read_again(files):
    before = TaggingEnv(**files).task.fingerprint()
    files["held_out"].write_text("we/P can/V\n")
    assert TaggingEnv(**files).task.fingerprint() != before


def test_features_hold_the_previous_tag_and_the_scores_of_the_words_in_view():
    hmm = HMM([1, 0], [[0, 1], [1, 0]], [[1, 0], [0, 1]])
    env = TaggingEnv(hmm=hmm, length=2, encoding="features", lookahead=1)
    assert env.reset(seed=0)[0].tolist() == [0, 0, 1, 1, 0, 0, 0, 1, 0]
    assert env.step(0)[0].tolist() == [1, 0, 0, 0, 1, 0, 0, 0, 1]


def test_dead_ends_are_masked_for_log_probability_only():
    hmm = HMM([0.5, 0.5], np.eye(2) / 2, [[1, 0], [0.5, 0.5]], final=[0.5, 0.5], symbols="ab")
    for reward, allowed in (("log_probability", [False, True]), ("accuracy", [True, True])):
        env = TaggingEnv(hmm=hmm, reward=reward, render_mode="ansi")
        while env.render() != "[a] b\n":
            _, info = env.reset(seed=int(env.np_random.integers(10**9)))
        assert info["action_mask"].tolist() == env.action_masks().tolist() == allowed
        assert env.step(0)[4]["forbidden_action"] is not allowed[0]


def test_a_pickled_environment_plays_on_alike():
    env = TaggingEnv()
    env.reset(seed=0)
    copy = pickle.loads(pickle.dumps(env))
    assert [env.reset()[0] for _ in range(9)] == [copy.reset()[0] for _ in range(9)]


def test_the_built_in_task_cannot_change_under_its_id():
    assert TaggingEnv().task.fingerprint()[:16] == "15cd9a80b536a76f"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reward": "logprob"}, "Did you mean 'log_probability'"),
        ({"encoding": "feature"}, "Did you mean 'features'"),
        ({"lookahead": 1}, 'needs encoding="features"'),
        ({"encoding": "features", "lookahead": -1}, "lookahead is -1"),
        ({"encoding": "features", "lookahead": 10**9}, "limit"),
        ({"held_out": "dev.conllu"}, "Give corpus= too"),
        ({"corpus": "a", "length": 3}, "one of the two"),
        ({"corpus": [[("a", "D")]]}, "path"),
        ({"hmm": "english"}, "mdpgym.HMM"),
        ({"hmm": HMM([1], [[1]], [[1]])}, "Give a length"),
        ({"length": 5}, "Give no length"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        TaggingEnv(**options)


def test_bad_files_and_actions_are_refused(files):
    with pytest.raises(InputError, match="both the corpus and held out"):
        TaggingEnv(files["corpus"], files["corpus"])
    with pytest.raises(InputError, match="one sentence"):
        TaggingEnv(files["held_out"])
    env = TaggingEnv(**files)
    with pytest.raises(InputError, match="from 0 to 0"):
        env.reset(options={"held_out": 1})
    env.reset()
    for action in (-1, 4, 0.5, "N"):
        with pytest.raises(InputError, match="from 0 to 3"):
            env.step(action)
