import re

import pytest
from support.model_files import EXAMPLES, meaning

from mdpgym import InputError, MarkovChain, load, solve
from mdpgym.formats.csv_cells import from_cell, to_cell
from mdpgym.formats.typed_values import Numbers

CLEAN = """\
state,action,next_state,probability,reward,terminated
good,run,good,0.75,1200.5,false
good,run,worn,0.25,1200.5,false
good,fix,good,1,-2,false
worn,run,worn,0.5,3,false
worn,run,scrap,0.5,0,true
worn,fix,good,1,-4,false
"""
LINES = CLEAN.splitlines()
MATRIX = ",sun,rain\nsun,0.75,0.25\nrain,0.5,0.5\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "model.csv").write_text(text, encoding="utf-8", newline="")
        return load(tmp_path / "model.csv", **options)

    return read


def european(text):
    return text.replace(",", ";").replace(".", ",")


def by_cells(change, text=CLEAN):
    return "\n".join(",".join(change(line.split(","))) for line in text.splitlines())


def test_a_clean_table(read):
    mdp = read(CLEAN, discount=0.5)
    assert (mdp.states, mdp.actions, mdp.terminal.tolist()) == (("good", "worn", "scrap"), ("run", "fix"), [0, 0, 1])
    assert mdp.rewards.tolist() == [[1200.5, -2], [1.5, -4], [0, 0]]
    assert mdp.transitions.toarray()[:4].tolist() == [[0.75, 0.25, 0], [1, 0, 0], [0, 0.5, 0.5], [1, 0, 0]]


SAME = {
    "costs": "\n".join(
        [LINES[0].replace("reward", "Cost")]
        + [by_cells(lambda cells: [*cells[:4], str(-float(cells[4])), cells[5]], line) for line in LINES[1:]]
    ),
    "semicolons and decimal commas": european(CLEAN),
    "tabs": european(CLEAN).replace(";", "\t"),
    "Excel's separator line": "sep=;\n" + european(CLEAN),
    "quoted decimal commas": by_cells(lambda cells: [f'"{cell.replace(".", ",")}"' for cell in cells]),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "other headings": CLEAN.replace(LINES[0], "From,ACTION,Next State,Prob.,Reward ($),Done"),
    "names in other case": CLEAN.replace("worn,fix,good", "Worn,FIX,Good").replace("good,run,worn", "GOOD,run,worn"),
    "flags in other words": CLEAN.replace("true", "Yes").replace("false", ""),
    "column order": by_cells(reversed),
    "row order": "\n".join([LINES[0], *LINES[:0:-1]]),
    "fractions": CLEAN.replace("0.75", "3/4").replace("0.25", "1 / 4"),
    "per cent": CLEAN.replace("0.75", "75%").replace("0.25", "25 %"),
    "money": CLEAN.replace("1200.5", '"$1,200.50"').replace("-2", "(2)").replace("-4", "\N{MINUS SIGN}4 €"),
    "European thousands": european(CLEAN).replace("1200,5", "1.200,50"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "titles": "Maintenance; state, action and reward\nExported,2024-05-01\n\n" + CLEAN,
    "comments": CLEAN.replace("worn,run,worn", "# worn machines\nworn,run,worn"),
    "spaces": CLEAN.replace(",", " ,\N{NO-BREAK SPACE}"),
    "empty columns": by_cells(lambda cells: ["", *cells, "", ""]),
    "notes": by_cells(lambda cells: [*cells, "notes"]),
    "a repeated header": "\n".join([*LINES[:4], LINES[0], *LINES[4:]]),
    "a listed terminal state": "terminal,scrap\n" + by_cells(lambda cells: cells[:5]),
    "an impossible outcome": CLEAN + "worn,fix,worn,0,0,false\n",
}


@pytest.mark.parametrize("how", SAME)
def test_as_spreadsheets_save_it(read, how):
    assert meaning(read(SAME[how], discount=0.9)) == meaning(read(CLEAN, discount=0.9))


REFUSED = {
    "line 3: the next state 'wron' has no rows.*Did you mean 'worn'": CLEAN.replace("run,worn,0.25", "run,wron,0.25"),
    "line 2: the probabilities of state 'good', action 'run' sum to 0.75": CLEAN.replace(LINES[2] + "\n", ""),
    "line 5: state 'worn' lacks action 'fix'.*line 4": CLEAN.replace(LINES[6], ""),
    "line 3: the next state 'worn' has no rows": "\n".join(LINES[:4]),
    "line 8: this repeats line 5": CLEAN + LINES[4],
    "line 6: this repeats line 5": CLEAN.replace(LINES[5], LINES[4]),
    "line 7, line 8: .* sum to 2, not 1. Look for a repeated row": CLEAN + "worn,fix,good,1,-5,false",
    "lacks action 'fxi'.*line 7": CLEAN.replace("worn,fix", "worn,fxi"),
    "line 5: state 'worn' lacks": CLEAN.replace("worn,fix", "wrn,fix"),
    "line 6: the next state 'scrap' has no rows.*terminated": CLEAN.replace("true", "false"),
    "line 2: this row has 7 cells": CLEAN.replace("0.75", "0,75"),
    "line 4: the reward is empty": CLEAN.replace("-2", ""),
    "line 4: the reward is '#REF!'": CLEAN.replace("-2", "#REF!"),
    "line 4: the reward is '1e999'": CLEAN.replace("-2", "1e999"),
    "line 2: the probability is '03-Apr'": CLEAN.replace("0.75", "03-Apr"),
    "line 2: the probability is -0.75": CLEAN.replace("0.75", "-0.75"),
    "line 6: terminated is 'maybe'": CLEAN.replace("true", "maybe"),
    "line 4: the state is empty": CLEAN.replace("good,fix", ",fix"),
    "line 1: there is no column 'probabilty'": CLEAN.replace("probability", "probabilty"),
    "line 1: the column 'final' holds flags": CLEAN.replace("terminated", "final"),
    "line 1: there is no setting 'Objective'": "Objective,minimize\n" + CLEAN,
    "line 1: there is no setting 'Periods'": "Periods,12\n" + CLEAN,
    "line 1: the column 'action' is missing": by_cells(lambda cells: cells[:1] + cells[2:]),
    "line 1: there is no setting 'discout'": "discout,0.9\n" + CLEAN,
    "line 1: 'Discount 0.9' looks like a setting": "Discount 0.9\n" + CLEAN,
    "line 7: the next state 'scrapp' appears only here. Did you mean 'scrap'": CLEAN.replace(
        LINES[6], "worn,fix,scrapp,1,0,true"
    ),
    "line 1: The discount is 95": "discount,95\n" + CLEAN,
    "line 1: discount has 2 values": "discount,0,9\n" + CLEAN,
    "initial state 'god' is not a state. Did you mean 'good'": "initial,god\n" + CLEAN,
    "line 1: there are no rows": LINES[0],
    "line 2: the reward '1.200' could be 1.2 or 1200": "state;action;next;p;reward\na;b;a;1;1.200",
    "line 8: .* forbidden here, but also has outcomes": CLEAN + "worn,fix,forbidden",
    "neither a table": "hello\nworld",
    "line 3: the row of 'rain' sums to 0.9": MATRIX.replace("0.5,0.5", "0.5,0.4"),
    "transpose the matrix": "0.75,0.5\n0.25,0.5",
    "line 1: the column 'rian' is not a state": MATRIX.replace(",rain", ",rian"),
    "line 2.*1 rows of 2 numbers": MATRIX.rpartition("rain,")[0],
    "line 4: the row of 'rain' repeats line 3": MATRIX + "rain,0.5,0.5",
    "line 3: the row of 'rain' is empty": MATRIX.replace("0.5,0.5", ","),
    "line 2: a probability is 'O.75'": MATRIX.replace("0.75", "O.75"),
    "line 1: a probability is 'O.75'": "O.75,0.25\n0.5,0.5",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_slip_is_an_error_with_its_line(read, message):
    with pytest.raises(InputError, match=rf"^\S*model\.csv\W.*{message}"):
        read(REFUSED[message])


def test_no_single_row_can_be_dropped_or_doubled_unnoticed(read):
    lines = (EXAMPLES / "maintenance.csv").read_text().splitlines()
    for row in range(4, len(lines)):
        for times in (0, 2):
            with pytest.raises(InputError, match=r"line \d+"):
                read("\n".join(lines[:row] + [lines[row]] * times + lines[row + 1 :]))


def test_actions_are_forbidden_only_on_request(read):
    without = CLEAN.replace(LINES[6], "")
    asked = [
        read(without + "worn,fix,Forbidden"),
        read("Missing actions,forbidden\n" + without),
        read(without, missing_actions="forbidden"),
    ]
    assert [mdp.mask[:2].tolist() for mdp in asked] == [[[True, True], [True, False]]] * 3


def test_settings_above_the_header_and_keywords_over_them(read):
    text = european("Discount:,0.5\nhorizon = 3\nStart,good,1/4,WORN,0.75\n" + CLEAN)
    assert (read(text).discount, read(text).horizon, read(text).initial.tolist()) == (0.5, 3, [0.25, 0.75, 0])
    other = read(text, discount=0.9, initial="worn")
    assert (other.discount, other.horizon, other.initial.tolist()) == (0.9, 3, [0, 1, 0])
    assert read(text, average=True).average
    with pytest.raises(InputError, match="Did you mean 'discount'"):
        read(text, discout=0.9)


def test_ends_with_serial_names_or_none(read):
    ends = ["exit 10", "exit 11", "lost in A", "lost in B", ""]
    mdp = read("\n".join([LINES[0], *(f"door,leave,{end},0.2,1,true" for end in ends)]))
    assert (mdp.states, mdp.initial[0]) == (("door", *ends[:-1], "(end)"), 1)


def test_states_may_differ_in_case_alone(read):
    text = "state,action,next,p,reward\nAa,mate,aa,1,1\naa,mate,aa,1,0"
    assert solve(read(text, discount=0.5)).values.tolist() == [1, 0]
    with pytest.raises(InputError, match=r"line 3.*letter case"):
        read(text.replace("aa,mate", "aa,rest"), missing_actions="forbidden")


def test_numbered_states_keep_their_numbers(read):
    mdp = read("s,a,s',p,r\n10,1,0,1,5\n10,0,0,1,0\n0,1,10,1,0\n0,0,0,1,1", discount=0.5, initial=10)
    assert (mdp.states, mdp.actions, mdp.initial.tolist()) == ((0, 10), (0, 1), [0, 1])
    assert mdp.rewards.tolist() == [[1, 0], [0, 5]]


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (MATRIX, ("sun", "rain")),
        ("\ufeffWeather, by day\n\n" + european(MATRIX), ("sun", "rain")),
        ("Weather,2024\nfrom/to,RAIN,Sun,,\nsun,25%,3/4\n,,\nrain,.5,.5\n", ("sun", "rain")),
        ("sun,rain\n0.75,0.25\n0.5,0.5", ("sun", "rain")),
        ("sun,rain\nsun,0.75,0.25\nrain,0.5,0.5", ("sun", "rain")),
        ("sun,0.75,0.25\nrain,0.5,0.5", ("sun", "rain")),
        (",,sun,rain\n,sun,0.75,0.25\n,rain,0.5,0.5", ("sun", "rain")),
        ("state,s,a\ns,0.75,0.25\na,0.5,0.5", ("s", "a")),
        ("from,start,end\nstart,0.75,0.25\nend,0.5,0.5", ("start", "end")),
        ("0.75,0.25\n0.5,0.5", (0, 1)),
        ("Title\n0,75;0,25\n0,5;0,5", (0, 1)),
        (",1,2\n1,0.75,0.25\n2,0.5,0.5", (1, 2)),
        ("0,1\n0.75,0.25\n0.5,0.5", (0, 1)),
        ("normalize,true\n3,1\n2,2", (0, 1)),
    ],
)
def test_a_chain_as_a_matrix(read, text, states):
    chain = read(text)
    assert isinstance(chain, MarkovChain)
    assert (chain.states, chain.moves.toarray().tolist()) == (states, [[0.75, 0.25], [0.5, 0.5]])


def test_a_sparse_matrix_with_an_end(read):
    chain = read("initial,b\n,a,b,c\na,,1,\nb,0.5,,0.5\nc,0,0,0")
    assert (chain.terminal_states(), chain.initial.tolist()) == (["c"], [0, 1, 0])
    assert read("0,1\n1,0").period() == 2


def test_a_chain_becomes_a_task_on_request(read):
    assert solve(read(MATRIX, task="predict")).start_value == pytest.approx(2 / 3 * 0.75 + 1 / 3 * 0.5)
    assert solve(read(MATRIX, rewards=[3, 0], horizon=1)).start_value == 1.5
    with pytest.raises(InputError, match="no rewards for a discount"):
        read(MATRIX, discount=0.9)


@pytest.mark.parametrize(
    ("others", "text", "value"),
    [(["0,5"], "1.250", 1250), (["0,5"], "1,250", 1.25), (["0.5"], "1,250", 1250), ([], "0,125", 0.125)],
)
def test_other_numbers_settle_an_ambiguous_one(others, text, value):
    assert Numbers(others, None)(text, "it") == value


@pytest.mark.parametrize("text", ["1,250", "1 1/2", "1/0", "1/2/3", "nan", "1.2.3", "1,23,4", "-", "(-1)", "1e", "٣"])
def test_what_is_not_plainly_a_number_is_refused(text):
    with pytest.raises(InputError, match=re.escape(text)):
        Numbers(["0.5", "0,5"])(text, "it")


@pytest.mark.parametrize("text", ["=1+1", "+x", "-x", "@a", " =1", "\t1", "'=1", "''-a", "-1+2"])
def test_a_formula_stays_text_and_comes_back(text):
    assert to_cell(text) == f"'{text}"
    assert from_cell(to_cell(text)) == text


@pytest.mark.parametrize("text", ["a=b", "'tis", "-1", "", "'"])
def test_other_text_is_left_alone(text):
    assert to_cell(text) == from_cell(text) == text
