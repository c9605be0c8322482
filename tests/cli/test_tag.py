import json

import pytest
from typer.testing import CliRunner

from mdpgym.cli.tag import app
from mdpgym.errors import InputError

ROWS = [("1", "We", "PRON", "PRP"), ("2", "swim", "VERB", "VBP"), ("3", ".", "PUNCT", ".")]


def run(*arguments, typed=None):
    result = CliRunner().invoke(app, list(arguments), input=typed, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.fixture(autouse=True)
def treebank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "".join("\t".join([k, word, "_", upos, xpos, *"_____"]) + "\n" for k, word, upos, xpos in ROWS)
    (tmp_path / "train.conllu").write_text((text + "\n") * 20)
    (tmp_path / "dev.conllu").write_text(text.replace("swim", "sing").replace("PUNCT", "VERB"))


def test_train_then_measure():
    assert "60 words with 3 tags" in run("train", "train.conllu")
    lines = [line.split() for line in run("eval", "tagger.json", "dev.conllu").splitlines()]
    assert lines[0] == ["all", "words", "66.67%", "of", "3"]
    assert lines[1] == ["unseen", "words", "100.00%", "of", "1"]
    assert lines[-1] == ["VERB", "PUNCT", "1"]


def test_eval_reads_the_column_that_the_tagger_was_trained_on():
    run("train", "train.conllu", "--tags", "xpos", "--order", "1", "--out", "models/x.json")
    result = json.loads(run("eval", "models/x.json", "train.conllu", "--json"))
    assert (result["accuracy"], result["unseen_accuracy"], result["confusions"]) == (1, None, [])
    with pytest.raises(InputError, match="same tags"):
        run("eval", "models/x.json", "train.conllu", "--tags", "upos")


def test_text_from_arguments_and_from_standard_input():
    assert run("text", "The present King of France is bald") == (
        "The/DT present/JJ King/NN of/IN France/NN is/VB bald/JJ\n"
    )
    run("train", "train.conllu")
    assert run("text", "-m", "tagger.json", typed="We swim.\n\nWe\n") == "We/PRON swim/VERB ./PUNCT\n\nWe/PRON\n"
    assert len(run("text", "-m", "tagger.json", "--as-is", "We", "swim.").split()) == 2
    with pytest.raises(InputError, match="Line 2 of the input"):
        run("text", "-m", "tagger.json", typed=b"We\ncaf\xe9\n")
    with pytest.raises(InputError, match="--model"):
        run("text", "tagger.json", "We swim")


def test_training_replaces_no_file_unasked():
    run("train", "train.conllu")
    with pytest.raises(InputError, match="--force"):
        run("train", "dev.conllu")
    assert "on 3 words" in run("train", "dev.conllu", "--force")
    with pytest.raises(InputError, match="corpus itself"):
        run("train", "dev.conllu", "--out", "dev.conllu", "--force")
