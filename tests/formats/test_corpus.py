import random
import re

import pytest

from mdpgym.errors import InputError
from mdpgym.formats.corpus import read_corpus

SENTENCES = [
    [("I", "PRON"), ("do", "AUX"), ("n't", "PART"), (",", "PUNCT"), ('"', "PUNCT"), ("1/2", "NUM")],
    [("#", "SYM"), ("_", "SYM"), (";", "PUNCT"), ("café", "NOUN")],
]


def row(identifier, word, upos="_", xpos="_"):
    return "\t".join([str(identifier), word, "_", upos, xpos, *"_____"]) + "\n"


def conllu(sentences):
    return "".join(
        "# text = a/b c/d\n" + "".join(row(k, w, t, t.title()) for k, (w, t) in enumerate(pairs, 1)) + "\n"
        for pairs in sentences
    )


def columns(separator, quote=lambda word: word, blank=""):
    return f"{blank}\n".join("".join(f"{quote(w)}{separator}{t}\n" for w, t in pairs) for pairs in SENTENCES)


def quoted(word):
    return '"' + word.replace('"', '""') + '"' if word in ',;"' else word


LAYOUTS = {
    "conllu": conllu(SENTENCES),
    "conllu without empty lines": conllu(SENTENCES).replace("\n\n", "\n"),
    "conllu with spaces for tabs": conllu(SENTENCES).replace("\t", "    "),
    "conllu in lower case": conllu(SENTENCES).replace("NOUN", "noun"),
    "tabs": columns("\t"),
    "tabs from a spreadsheet": columns("\t", quoted, "\t"),
    "spaces": columns("   "),
    "commas": columns(",", quoted, ","),
    "commas typed": columns(","),
    "semicolons": columns(";", quoted, ";"),
    "empty last column": columns("\t").replace("\n", "\t\n"),
    "title and heading": "My corpus,\n,\nWord,Tag\n" + columns(",", quoted),
    "tag first": "TAG\tTOKEN\n" + "\n".join("".join(f"{t}\t{w}\n" for w, t in pairs) for pairs in SENTENCES),
    "more columns": "id\tword\tpos\tremarks\n" + re.sub(r"(?m)^(?=.)", "7\t", columns("\t")),
    "space after the comma": columns(", ", quoted),
    "comment": "# made by hand today\n" + columns("\t"),
    "slashes": "".join(" ".join(f"{w}/{t}" for w, t in pairs) + "\n" for pairs in SENTENCES),
}
SAVINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "loose": lambda text: "\n \n" + text.rstrip().replace("\n", " \n"),
    "decomposed": lambda text: text.replace("é", "e\u0301"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "corpus.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_corpus(path, **options)

    return read


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_sentences(read, layout, saving):
    assert read(SAVINGS[saving](LAYOUTS[layout])) == SENTENCES


def test_conllu_ranges_empty_nodes_and_spaces_in_words(read):
    text = row("1-2", "du") + row(1, "de", "ADP", "p") + row(2, "le", "DET", "d")
    text += row("2.1", "va", "VERB", "v") + row(3, "10 000\u2028", "NUM", "n")
    assert read(text) == [[("de", "ADP"), ("le", "DET"), ("10 000", "NUM")]]
    assert [tag for _, tag in read(text, tags="XPOS")[0]] == ["p", "d", "n"]


def test_short_lines_are_not_taken_for_another_layout(read):
    assert read("a/DT dog/NN\n") == [[("a", "DT"), ("dog", "NN")]]
    assert read("and/or CC\nNew NNP\n") == [[("and/or", "CC"), ("New", "NNP")]]
    assert read("a,DT\n,,,\nb,NN\n") == [[("a", "DT"), (",", ","), ("b", "NN")]]
    assert read('a\tDT\n"\t"\n') == [[("a", "DT"), ('"', '"')]]
    assert read("New York\tNNP\n1\tCD\n") == [[("New York", "NNP"), ("1", "CD")]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (row(1, "a", "X") + "2\tb\tX\n" + row(3, "c", "X"), "line 2: CoNLL-U has 10 fields"),
        ("1\ta\n" + row(2, "b", "X") + row(3, "c", "X"), "line 1: CoNLL-U has 10 fields"),
        (row(1, "a", "X") + row(3, "c", "X"), "line 2: expected word 2"),
        (row(1, "a", "X") + row("two", "c", "X"), "line 2: 'two' is not a word number"),
        ("# note\n" + row(1, "a"), "line 2: 'a' has no UPOS tag"),
        ("a\tDT\ndog\nruns\tVB\n", "line 2: expected a word and a tag"),
        ("My corpus\n\na\tDT\ndog\tNN\n", "line 1: expected a word and a tag.*head the columns"),
        ("a\tDT\tB-NP\ndog\tNN\tI-NP\n", "line 1: expected a word and a tag.*head the columns"),
        ("a\tDT\n\tNN\nruns\tVB\n", "line 2: expected a word and a tag"),
        ("a/DT dog/NN\nit/PRP runs fast/RB\n", "line 2: 'runs' has no tag"),
        ("a/DT dog/NN\ncat/nn\n", "line 2: the tag 'nn' is 'NN' on line 1"),
        ("a\tDT\n\n" * 9, "line 2: every word is followed by an empty line"),
        ("Just some plain text\n", "line 1: 'Just' has no tag"),
        ("It works\nHe runs fast\nShe sings very well\n", "line [12]"),
        ("a/DT\ncafé/NN\n".encode("latin-1"), "line 2: this is not UTF-8"),
        ("a/DT".encode("utf-16-le"), "line 1: this is not text"),
        ("\n# nothing at all\n", "no tagged words"),
    ],
)
def test_a_bad_line_is_reported_by_number(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_unknown_column_is_refused(read):
    with pytest.raises(InputError, match="Did you mean 'upos'"):
        read("a/DT", tags="upo")


def test_damaged_files_are_read_or_refused_with_their_place(read):
    chance, refused = random.Random(0), 0
    for _ in range(600):
        content = bytearray(chance.choice(list(LAYOUTS.values())).encode())
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(content))
            content[at : at + chance.randint(0, 6)] = chance.choices(b'\t\n\r /,;"#-.19_\xc3\0', k=chance.randint(0, 3))
        try:
            assert all(word and tag for pairs in read(bytes(content)) for word, tag in pairs)
        except InputError as error:
            assert "corpus.txt, line " in str(error)
            refused += 1
    assert 100 < refused < 600


@pytest.mark.parametrize("column", ["upos", "xpos"])
def test_a_real_treebank_reads_as_in_the_conllu_library(data_folder, column):
    path = data_folder / "ud" / "en_ewt-ud-dev.conllu"
    parsed = pytest.importorskip("conllu").parse(path.read_text(encoding="utf-8"))
    expected = [[(word["form"], word[column]) for word in words if isinstance(word["id"], int)] for words in parsed]
    assert read_corpus(path, tags=column) == expected
