"""Cassandra's .pomdp format."""

import math
from collections.abc import Callable
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError, suggestion
from mdpgym.formats.pomdp_tables import ALL, Cells, Table
from mdpgym.formats.pomdp_tokens import NUMBER, Tokens
from mdpgym.formats.text import read_text
from mdpgym.models.inputs import SUM_TOLERANCE, check_size, start_distribution
from mdpgym.models.labels import Labels
from mdpgym.models.mdp import MDP
from mdpgym.models.objective import OBJECTIVE, Objective
from mdpgym.models.pomdp import POMDP
from mdpgym.models.product import MAX_STATES, MAX_TRANSITIONS, check_growth
from solvers.arrays import Floats
from solvers.product import through_channel

MAX_BYTES = 200_000_000
_MORE_ZEROS = "Use tables with more zeros."
_OVERRIDES = (*OBJECTIVE, "initial")
_SETS = ("states", "actions", "observations")
_Result = TypeVar("_Result")


def read_pomdp(path: str | PathLike[str], **overrides: Any) -> POMDP | MDP:
    """A `POMDP`, or an `MDP` if the file has no observations. Costs become negative rewards.

    `overrides` are `discount`, `horizon`, `average` and `initial`, as in `MDP.replace`. Nothing is observed
    before the first action, so episodes open with one more observation than the file has.
    """
    for name in overrides.keys() - set(_OVERRIDES):
        raise InputError(f"A .pomdp file takes no option {name!r}. {suggestion(name, _OVERRIDES)}")
    reader = _Reader(Tokens(read_text(path, MAX_BYTES), str(path)))
    while reader.tokens.peek():
        reader.read_statement()
    return reader.model({name: value for name, value in overrides.items() if value is not None})


class _Reader:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self._given: dict[str, Any] = {}
        self._tables: dict[str, Table] = {}

    def read_statement(self) -> None:
        tokens, keyword = self.tokens, self.tokens.keyword()
        name = keyword.partition(" ")[0]
        if name in ("t", "o", "r"):
            return self._read_entry(name.upper())
        if name in self._given:
            tokens.fail(f"{name} is given twice. Keep one.")
        if self._tables and name not in ("discount", "values"):
            tokens.fail(f"{name} must come before the first T, O or R entry.")
        if name in _SETS:
            self._given[name] = self._read_set(name)
        elif name == "discount":
            self._given[name] = discount = float(tokens.numbers(1, "discount")[0])
            self._on_this_line(lambda: Objective.of(discount, None, False))
        elif name == "values":
            self._given[name] = word = tokens.take("reward or cost").lower()
            if word not in ("reward", "cost"):
                tokens.fail(
                    f"values is {word[:40]!r}, but must be reward or cost. {suggestion(word, ('reward', 'cost'))}"
                )
        else:
            self._given[name] = self._read_start(keyword)

    def _on_this_line(self, check: Callable[[], _Result]) -> _Result:
        try:
            return check()
        except InputError as error:
            cause = str(error).replace("initial", "start", 1) if str(error).startswith("initial") else str(error)
        self.tokens.fail(cause)

    def _read_set(self, name: str) -> Labels:
        tokens, words = self.tokens, self.tokens.rest()
        counted = len(words) == 1 and NUMBER.fullmatch(words[0])
        count = float(words[0]) if counted else len(words)
        if not 1 <= count <= MAX_STATES or count % 1:
            tokens.fail(f"{name} needs a list of names or a whole number from 1 to {MAX_STATES:,}, not {count:,.15g}.")
        if counted or words == [str(number) for number in range(len(words))]:
            return Labels(name[:-1], int(count))
        for word in words:
            if NUMBER.fullmatch(word) or word in ("*", ":") or word.endswith((",", ";")):
                tokens.fail(f"{word[:40]!r} cannot name one of the {name}. Give words, with only spaces between.")
        return self._on_this_line(lambda: Labels(name[:-1], len(words), words))

    def _labels(self, name: str) -> Labels:
        if name not in self._given:
            self.tokens.fail(f"the {name} must be declared before this point, as in '{name}: 2'.")
        return self._given[name]

    def _number(self, labels: Labels, word: str) -> int:
        item = int(word) if word.isascii() and word.isdigit() and len(word) < 18 else word
        return self._on_this_line(lambda: labels.number(item))

    def _read_start(self, keyword: str) -> Floats:
        tokens, states = self.tokens, self._labels("states")
        first = tokens.position
        words, chosen = tokens.rest(), np.zeros(len(states), dtype=bool)
        if keyword == "start" and [word.lower() for word in words] == ["uniform"] and not states.is_name(words[0]):
            return np.full(len(states), 1 / len(states))
        one_state = len(words) == 1 and (not NUMBER.fullmatch(words[0]) or (words[0].isdigit() and len(states) > 1))
        if keyword == "start" and not one_state and words != ["0"]:
            tokens.position = first
            weights = tokens.numbers(len(states), "start")
            return self._on_this_line(lambda: start_distribution(weights, states, chosen))
        chosen[[self._number(states, word) for word in words]] = True
        chosen ^= keyword == "start exclude"
        if not chosen.any():
            tokens.fail(f"{keyword} leaves no state to start in.")
        return chosen / chosen.sum()

    def _start(self) -> Floats:
        count = len(self._given["states"])
        return self._given["start"] if "start" in self._given else np.full(count, 1 / count)

    def _axes(self, name: str) -> list[Labels]:
        axes = [self._labels("actions"), self._labels("states")]
        if name == "O":
            return [*axes, self._labels("observations")]
        seen = [self._given["observations"]] if name == "R" and "observations" in self._given else []
        return [*axes, axes[1], *seen]

    def _table(self, name: str) -> Table:
        if name not in self._tables:
            shape = tuple(map(len, self._axes(name)))
            self._on_this_line(lambda: check_size(shape[1], shape[0]))
            if math.prod(shape) >= 2**62:
                self.tokens.fail(f"{name} has {math.prod(shape):,} cells; the limit is 2**62.")
            self._tables[name] = Table(name, shape)
        return self._tables[name]

    def _read_entry(self, name: str) -> None:
        tokens, axes, table = self.tokens, self._axes(name), self._table(name)
        line = tokens.line()
        index: tuple[int, ...] = ()
        while not index or tokens.skip(":"):
            word = tokens.take("a name, a number or *")
            if len(index) < len(axes):
                index += (ALL if word == "*" else self._number(axes[len(index)], word),)
            elif (name, len(index), word) != ("R", 3, "*"):  # files of MDPs often keep the observation's wildcard
                tokens.fail(f"{name} takes at most {len(axes)} parts: {', '.join(axis.kind for axis in axes)}.")
        shape = table.shape[len(index) :]
        if len(shape) > 2:
            tokens.fail("R needs an action and a state, as in 'R: action : state'.")
        shorthand = tokens.skip("uniform", "identity", "reset") if shape and name != "R" else ""
        if table.n_assigned > MAX_TRANSITIONS:  # a few words, such as identity, can stand for millions of cells
            tokens.fail(f"{name} has been given {table.n_assigned:,} cells so far; the limit is {MAX_TRANSITIONS:,}.")
        if shorthand == "uniform":
            table.fill(index, 1 / shape[-1], line)
        elif shorthand == "identity" and len(shape) == 2 and shape[0] == shape[1]:
            table.assign(index, (np.arange(shape[0]),) * 2, np.ones(shape[0]), line)
        elif shorthand == "reset" and name == "T" and len(shape) == 1:
            table.assign(index, np.nonzero(start := self._start()), start[start != 0], line)
        elif shorthand:
            tokens.fail(f"{shorthand} is only for {'a row of T' if shorthand == 'reset' else 'a square matrix'}.")
        else:
            first, values = tokens.position, tokens.numbers(math.prod(shape), f"this {name} entry")
            if not shape:
                return table.fill(index, values[0], line)
            if len(shape) == 1:
                return table.assign(index, np.nonzero(values), values[values != 0], line)
            for number, row in enumerate(values.reshape(shape)):
                row_line = tokens.line(tokens.position - first - number * len(row))
                table.assign((*index, number), np.nonzero(row), row[row != 0], row_line)

    def _distributions(self, name: str) -> Cells:
        """The cells of T or O, with each row checked and rescaled."""
        table = self._table(name)
        cells, (actions, states, _) = table.nonzero(self.tokens.source), self._axes(name)
        row = cells.place[0] * len(states) + cells.place[1]
        sums = np.bincount(row, cells.value, len(actions) * len(states))
        wrong = np.abs(sums - 1) > SUM_TOLERANCE * (1 + 1e-9)
        wrong[row[cells.value < 0]] = True
        if wrong.any():
            action, state = divmod(bad := int(wrong.argmax()), len(states))
            whole_row = np.array(np.broadcast_arrays(action, state, np.arange(table.shape[2])))
            values, statements = table.look_up(whole_row)
            place = f"the row of {name} for {actions.describe(action)}, {states.describe(state)}"
            if statements.max() < 0:
                self.tokens.fail(f"the file ends without {place}. Add it.")
            fault = f"holds {values.min():g}" if values.min() < 0 else f"sums to {sums[bad]:.10g}"
            self.tokens.fail(f"{place} {fault}. Give probabilities that sum to 1.", table.lines[statements.max()])
        return cells._replace(value=cells.value / sums[row])

    def model(self, overrides: dict[str, Any]) -> POMDP | MDP:
        given, states, actions = self._given, self._labels("states"), self._labels("actions")
        if not ("discount" in given or overrides.keys() & {"discount", "horizon"} or overrides.get("average")):
            self.tokens.fail("the file has no discount. Add a line such as 'discount: 0.95', or pass discount=.", 1)
        if self._tables.keys() >= {"T", "O"}:  # before either is written out
            fewest = len(states) * len(actions) * math.prod(self._tables[name].fewest_in_a_row() for name in "TO")
            check_growth(self.tokens.source, len(states), fewest, _MORE_ZEROS)
        index, probability, _ = self._distributions("T")
        if "observations" in given:
            (action, arrived, seen), chance, _ = self._distributions("O")
            shape = (len(actions) * len(states), len(given["observations"]))
            channel = sp.csr_array((chance, (action * len(states) + arrived, seen)), shape=shape)
            inputs = index[0] * len(states) + index[2]
            count = np.diff(channel.indptr)[inputs].sum(dtype=np.int64)
            check_growth(self.tokens.source, len(states), count, _MORE_ZEROS)
            entry, seen, chance = through_channel(channel, inputs)
            index, probability = np.vstack([index[:, entry], seen]), probability[entry] * chance
        # The model keeps outcomes in this order, so each stays beside its observation.
        order = np.argsort(index[1] * len(actions) + index[0], kind="stable")
        order = order[probability[order] > 0]
        index, probability = index[:, order], probability[order]
        reward = self._table("R").look_up(index)[0] * (-1 if given.get("values") == "cost" else 1) + 0.0
        options: dict[str, Any] = {"states": states.names, "actions": actions.names, "initial": self._start()}
        options |= {"discount": None if overrides.get("average") else given.get("discount")} | overrides
        outcomes = (index[1], index[0], index[2], probability, reward)
        mdp = MDP.from_transitions(*outcomes, n_states=len(states), n_actions=len(actions), normalize=True, **options)
        return POMDP.from_outcomes(mdp, index[3], given["observations"]) if "observations" in given else mdp
