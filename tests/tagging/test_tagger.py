import itertools
import json
import random
from pathlib import Path

import numpy as np
import pytest

from mdpgym.errors import InputError
from mdpgym.formats.corpus import read_corpus
from mdpgym.models.hmm import HMM
from mdpgym.tagging.assessment import assess_tagger
from mdpgym.tagging.english import english_corpus, english_hmm
from mdpgym.tagging.tagger import Tagger
from mdpgym.tagging.words import split_words

KING = ["The", "present", "King", "of", "France", "is", "bald"]
SAMPLE = Path(__file__).with_name("tagger_v1.json")


def pairs(text):
    return [tuple(item.split("/")) for item in text.split()]


@pytest.fixture(scope="module")
def tagger():
    return Tagger.fit(english_corpus())


def test_the_built_in_models_tag_a_sentence_that_they_never_saw(tagger):
    assert KING not in [[word for word, _ in sentence] for sentence in english_corpus()]
    assert english_hmm().viterbi(KING)[0] == tagger.tag(KING) == ["DT", "JJ", "NN", "IN", "NN", "VB", "JJ"]


def test_only_the_second_order_sees_two_tags_back():
    corpus = [pairs("a/A m/M x/P"), pairs("b/B m/M x/Q")] * 10
    sentences = [["a", "m", "x"], ["b", "m", "x"]]
    assert [tags[-1] for tags in Tagger.fit(corpus).tag_all(sentences)] == ["P", "Q"]
    assert len({tags[-1] for tags in Tagger.fit(corpus, order=1).tag_all(sentences)}) == 1


def test_a_common_word_has_states_of_its_own():
    corpus = [pairs("a/M x/P"), pairs("b/M x/Q")] * 20
    sentences = [["a", "x"], ["b", "x"]]
    assert [tags[-1] for tags in Tagger.fit(corpus).tag_all(sentences)] == ["P", "Q"]
    assert len({tags[-1] for tags in Tagger.fit(corpus, common_words=0).tag_all(sentences)}) == 1


def test_start_and_end_are_events():
    fitted = Tagger.fit([pairs("x/First x/Middle x/Middle x/Last")] * 10, order=1)
    assert fitted.tag(["x"] * 6) == ["First", *["Middle"] * 4, "Last"]


@pytest.mark.parametrize("letters", ["bcdfghjklmnp", "бвгджзклмнпр", "कखगघचछजझटठडढ", "山川日月水火木金土人口手"])
def test_unseen_words_are_tagged_by_affixes_and_shape_in_any_script(letters):
    chance = random.Random(0)

    def word(tag):
        stem = "".join(chance.choices(letters[4:], k=6))
        return {"N": stem + letters[0], "V": stem + letters[1], "A": letters[2] + stem, "#": stem + "٤2"}[tag]

    corpus = [[(word(tag), tag) for tag in chance.choices("NVA#", k=5)] for _ in range(120)]
    result = assess_tagger(Tagger.fit(corpus[:80]), corpus[80:])
    assert result.unseen_words > 190 and result.unseen_accuracy > 0.98


def test_another_spelling_of_a_known_word_takes_its_tag():
    chance = random.Random(0)
    words = [("".join(chance.choices("abcdefgh", k=7)), chance.choice("PQR")) for _ in range(200)]
    fitted = Tagger.fit([[pair] for pair in words] + [[(word.upper(), tag)] for word, tag in words[:100]])
    assert assess_tagger(fitted, [[(word.upper(), tag)] for word, tag in words[100:]]).unseen_accuracy > 0.95


def test_composed_and_decomposed_accents_are_one_word():
    fitted = Tagger.fit([pairs("cafe\u0301/N a/B b/B")])
    assert "café" in fitted and "cafe\u0301" in fitted
    assert fitted.most_frequent_tags(["café", "cafe\u0301", "unseen"]) == ["N", "N", "B"]


@pytest.mark.parametrize(("order", "common_words"), [(1, 0), (1, 500), (2, 0), (2, 500)])
def test_transitions_are_distributions_and_decoding_beats_every_other_path(order, common_words):
    fitted = Tagger.fit(english_corpus(), order=order, common_words=common_words)
    moves = fitted._transitions
    table = moves.to_group[moves.contexts][:, :, moves.groups] + moves.within_group
    np.testing.assert_allclose(np.exp(table).sum(axis=2), 1)
    chance, boundary = random.Random(0), len(table) - 1
    vocabulary = [word for sentence in english_corpus() for word, _ in sentence] + ["Zed", "glorps"] * 50
    for length in [1, 2, 3, 4] * 8:
        words = chance.choices(vocabulary, k=length)
        starts, states, logs = fitted._candidates(words)
        entries = np.array(list(itertools.product(*itertools.starmap(range, itertools.pairwise(starts)))))
        paths = np.pad(states[entries], ((0, 0), (2, 1)), constant_values=boundary)
        totals = logs[entries].sum(axis=1) + table[paths[:, :-2], paths[:, 1:-1], paths[:, 2:]].sum(axis=1)
        assert fitted.tag(words) == [fitted.tags[tag] for tag in moves.groups[paths[totals.argmax(), 2:-1]]]


def test_with_much_data_the_plain_tagger_is_the_counted_hmm():
    corpus = [pairs("a/D dog/N")] * 7000 + [pairs("the/D dog/N")] * 2000 + [pairs("the/D old/J")] * 1000
    trellis = Tagger.fit(corpus, order=1, common_words=0).trellis(["a", "dog", "old", "the"])
    for smoothed, counted in zip(trellis.logs, HMM.fit_labelled(corpus).trellis.logs, strict=True):
        np.testing.assert_allclose(np.exp(smoothed), np.exp(counted), atol=0.006)


def test_many_sentences_are_tagged_as_each_alone(tagger):
    sentences = [[], KING, ["Blorks"], [], [f"w{k}" for k in range(5000)], ["", " ", "x" * 5000], []]
    assert tagger.tag_all(sentences) == [tagger.tag(words) for words in sentences]
    assert [len(tags) for tags in tagger.tag_all(sentences)] == [len(words) for words in sentences]
    assert tagger.tag_all([]) == []


def test_a_large_tag_set_keeps_few_guesses_for_an_unseen_word():
    fitted = Tagger.fit([[(f"w{k}", f"T{k}")] for k in range(300)])
    assert fitted.tag(["w7"]) == ["T7"] and 1 <= len(fitted._candidates(["?"]).states) <= 20


def test_assessment_counts_unseen_words_and_confusions():
    fitted = Tagger.fit([pairs("a/D dog/N")] * 20 + [pairs("cat/N")])
    result = assess_tagger(fitted, [pairs("a/D dog/V"), pairs("a/D rat/N"), pairs("a/N dog/V")])
    assert (result.words, result.accuracy, result.baseline_accuracy) == (6, 0.5, 0.5)
    assert (result.unseen_words, result.unseen_accuracy) == (1, 1)
    assert result.confusions == (("V", "N", 2), ("N", "D", 1))
    with pytest.raises(InputError, match="same tags"):
        assess_tagger(fitted, [pairs("a/DET dog/NOUN")])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('("Stop!") he said...', '( " Stop ! " ) he said ...'),
        ("I don't owe Mr. Zed's $5.50.", "I do n't owe Mr. Zed 's $ 5.50 ."),
        ("L'homme, O'Brien", "L' homme , O'Brien"),
        ("it's O'Brien's n't", "it 's O'Brien 's n't"),
        ("नमस्ते। -- a-b", "नमस्ते । -- a-b"),
    ],
)
def test_typed_text_is_split_as_the_vocabulary_suggests(text, words):
    assert split_words(text, {"do", "n't", "'s", "'t", "Mr.", "l'", "homme", "it", "it's", "n"}) == words.split()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tagger: tagger.tag("It works"), "Split the text"),
        (lambda tagger: tagger.tag_all(["It", "works"]), "list of words"),
        (lambda tagger: tagger.tag(["It", 3]), "not 3"),
        (lambda tagger: tagger.tag([["It"]]), "must be a string"),
        (lambda tagger: tagger.trellis(["It"]), "order=1"),
        (lambda tagger: tagger.decoding_mdp([]), "empty"),
        (lambda _: Tagger.fit("train.conllu"), "read_corpus"),
        (lambda _: Tagger.fit([[]]), "no words"),
        (lambda _: Tagger.fit(pairs("it/P")), "Sentence 0 holds 'it'"),
        (lambda _: Tagger.fit([pairs("a/D")], order=3), "1 or 2"),
        (lambda _: Tagger.fit([pairs("a/D")], common_words=-1), "common_words"),
        (lambda _: Tagger.fit([[("N", f"w{k}") for k in range(99)]]), "word comes before its tag"),
    ],
)
def test_bad_input_is_refused(tagger, call, message):
    with pytest.raises(InputError, match=message):
        call(tagger)


def test_a_saved_tagger_loads_unchanged(tagger, tmp_path):
    tagger.save(tmp_path / "tagger.json")
    words = [*KING, "Zed's", "glorping", "12"]
    loaded = Tagger.load(tmp_path / "tagger.json")
    assert loaded.decoding_mdp(words).fingerprint() == tagger.decoding_mdp(words).fingerprint()


def test_a_full_disk_leaves_the_earlier_tagger_whole(tagger, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "tagger.json"
    path.write_text("earlier")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        tagger.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_file_of_version_1_keeps_its_meaning():
    loaded = Tagger.load(SAMPLE)
    assert loaded.tag(["The", "cats", "walked"]) == ["DT", "NN", "VB"]
    assert loaded.decoding_mdp(["The", "Cats", "walked", "dogs", "7-up"]).rewards.sum() == pytest.approx(-493.722683)


def test_damaged_files_work_or_are_refused(tmp_path):
    chance, refused, path = random.Random(0), 0, tmp_path / "damaged.json"
    for _ in range(300):
        content = json.loads(SAMPLE.read_text())
        holder, key = content, chance.choice(list(content))
        while isinstance(holder[key], dict | list) and chance.random() < 0.85:
            holder = holder[key]
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if chance.random() < 0.3:
            del holder[key]
        else:
            holder[key] = chance.choice([0, 1, 2, 9, -1, 10**6, 10**30, 1e300, "x", "the", None, [], {}, {"9": 1}])
        path.write_text(json.dumps(content))
        try:
            assert len(Tagger.load(path).tag(["The", "cats", "walked"])) == 3
        except InputError as error:
            assert "damaged.json" in str(error)
            refused += 1
    assert 100 < refused < 300


@pytest.mark.parametrize(
    "content", [b"", b"\x80\x04K\x01.", SAMPLE.read_bytes().replace(b'"version":1', b'"version":2')]
)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(InputError, match=r"not a tagger that this version can read|not UTF-8"):
        Tagger.load(tmp_path / "other")


@pytest.mark.slow
@pytest.mark.parametrize(("column", "least", "baseline"), [("upos", 0.933, 0.8610), ("xpos", 0.9249, 0.8400)])
def test_accuracy_on_the_english_web_treebank(data_folder, column, least, baseline):
    train, dev = (read_corpus(data_folder / "ud" / f"en_ewt-ud-{part}.conllu", column) for part in ("train", "dev"))
    result = assess_tagger(Tagger.fit(train), dev)
    assert result.accuracy > least and result.unseen_accuracy > 0.73
    assert result.baseline_accuracy == pytest.approx(baseline, abs=0.001)  # ties may be broken either way
    peer = pytest.importorskip("nltk.tag").TnT(C=True)
    peer.train(train[:1500])
    assert assess_tagger(Tagger.fit(train[:1500]), dev).accuracy > peer.accuracy(dev)


@pytest.mark.slow
def test_accuracy_does_not_depend_on_the_alphabet(data_folder):
    latin, cyrillic = "abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшщы"
    cipher = str.maketrans(latin + latin.upper(), cyrillic + cyrillic.upper())
    corpus = read_corpus(data_folder / "ud" / "en_ewt-ud-train.conllu")[:2000]
    disguised = [[(word.translate(cipher), tag) for word, tag in sentence] for sentence in corpus]
    plain, ciphered = (assess_tagger(Tagger.fit(each[:1500]), each[1500:]) for each in (corpus, disguised))
    assert plain == ciphered
