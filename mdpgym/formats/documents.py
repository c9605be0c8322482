"""A model as YAML or JSON: settings, and `transitions` by state and action, or `chain` by state."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError, suggestion
from mdpgym.formats.chain_rows import chain_of_rows
from mdpgym.formats.names import Names
from mdpgym.formats.outcomes import UNNAMED_END, Outcome, Wording, mdp_of_outcomes, outcomes_of_mdp
from mdpgym.formats.settings import (
    FORBIDDEN,
    SETTINGS,
    SPELLINGS,
    names_as_text,
    overridden,
    read_setting,
    settings_of,
)
from mdpgym.formats.typed_values import Numbers, flag, keyword, tidy_name
from mdpgym.formats.yaml_text import Document
from mdpgym.models.chain import MarkovChain
from mdpgym.models.mdp import MDP

FORMAT = 1
_NOTES = ("name", "description")
_TOP = {name: name for name in ("transitions", "chain", "format", *_NOTES)} | SPELLINGS
_FIELDS = {name: name for name in ("next", "probability", "reward", "terminated")} | {"nextstate": "next"}
_Keys = tuple[Any, ...]


def parse_json(text: str, source: str) -> Document:
    """Numbers stay as typed, like YAML's with `as_typed`."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(f"{source}: the key {repeated!r} is repeated within one object. Keep one.")
        return mapping

    try:
        data = json.loads(text, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {error.lineno}: this is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{source} is nested too deeply to be a model.") from None
    return Document(data, source)


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document, self.numbers, self.keyword = document, Numbers(), cache(keyword)

    def where(self, keys: _Keys) -> str:
        return self.document.place(*keys).removeprefix(self.document.source).removeprefix(", ") or "the top level"

    def error(self, keys: _Keys, problem: str) -> InputError:
        return InputError(f"{self.where(keys)}: {problem}")

    @contextmanager
    def at(self, keys: _Keys) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.error(keys, str(error)) from None

    def text(self, keys: _Keys, value: Any) -> str:
        if not isinstance(value, (str, bool)) or not (text := tidy_name(str(value))):
            raise self.error(keys, f"{keys[-1]!r} needs one name or number, not {repr(value)[:40]}.")
        return text

    def number(self, keys: _Keys, value: Any, what: str) -> float:
        text = self.text(keys, value)
        try:  # `at` would cost more than the reading
            return self.numbers(text, what)
        except InputError as error:
            raise self.error(keys, str(error)) from None

    def items(self, keys: _Keys, value: Any, expected: str) -> list[tuple[_Keys, str, Any]]:
        if not isinstance(value, dict) or not value:
            raise self.error(keys, f"this must be a mapping of {expected}.")
        return [((*keys, key), self.text((*keys, key), key), item) for key, item in value.items()]

    def fields(self, keys: _Keys, value: Any, spellings: Mapping[str, str]) -> dict[str, tuple[_Keys, Any]]:
        known = list(dict.fromkeys(spellings.values()))
        found: dict[str, tuple[_Keys, Any]] = {}
        for place, key, item in self.items(keys, value, ", ".join(known)):
            if (name := spellings.get(self.keyword(key))) is None:
                raise self.error(place, f"there is no key {key!r} here. {suggestion(key, known)}")
            if found.setdefault(name, (place, item))[0] != place:
                raise self.error(place, f"{name} is given a second time. Keep one.")
        return found

    def setting(self, name: str, keys: _Keys, value: Any) -> Any:
        if isinstance(value, dict) and name == "initial":
            cells: Sequence[Any] = [part for pair in value.items() for part in pair]
        else:
            cells = value if isinstance(value, list) and name == "terminal" else [value]
        texts = [self.text(keys, cell) for cell in cells]
        with self.at(keys):
            return read_setting(name, texts, self.numbers)

    def distribution(self, keys: _Keys, value: Any) -> list[tuple[_Keys, str, float]]:
        """One next state, or a mapping from next states to probabilities."""
        if not isinstance(value, dict):
            return [(keys, self.text(keys, value), 1.0)]
        listed = self.items(keys, value, "next states to probabilities")
        return [(place, name, self.number(place, item, "the probability")) for place, name, item in listed]

    def outcomes(self, keys: _Keys, state: str, action: str, value: Any) -> Iterator[Outcome]:
        if isinstance(value, str) and value.lower() == FORBIDDEN:
            yield Outcome(state, action, None, place=keys)
            return
        parts = [((*keys, k), part) for k, part in enumerate(value)] if isinstance(value, list) and value else []
        for place, part in parts or [(keys, value)]:
            fields = self.fields(place, part, _FIELDS)
            ends = False
            if "terminated" in fields:
                text = self.text(*fields["terminated"])
                with self.at(place):
                    ends = flag(text, "terminated")
            if "reward" not in fields or not ("next" in fields or ends):
                raise self.error(place, f"state {state!r}, action {action!r} needs both 'next' and 'reward'.")
            reward = self.number(*fields["reward"], "the reward")
            share = self.number(*fields["probability"], "the probability") if "probability" in fields else 1.0
            for where, name, probability in self.distribution(*fields.get("next", (place, UNNAMED_END))):
                yield Outcome(state, action, name, share * probability, reward, ends, where)

    def chain(self, keys: _Keys, value: Any, settings: Mapping[str, Any]) -> MarkovChain:
        rows = self.items(keys, value, "states to their next states")
        states = Names(name for _, name, _ in rows)
        moves: defaultdict[tuple[int, int], float] = defaultdict(float)
        places: dict[int, _Keys] = {}
        for place, name, row in rows:
            if places.setdefault(state := states.number(name, "the row"), place) != place:
                raise self.error(place, f"state {name!r} is given a second time. Keep one.")
            for where, target, probability in [] if row == {} else self.distribution(place, row):
                with self.at(where):
                    moves[state, states.number(target, "the next state")] += probability
        sources, targets = np.array(list(moves), dtype=np.int32).reshape(-1, 2).T
        matrix = sp.csr_array((list(moves.values()), (sources, targets)), shape=(len(states), len(states)))
        matrix.eliminate_zeros()
        return chain_of_rows(matrix, states, settings, lambda state: self.where(places[state]))


def model_of_document(document: Document, options: Mapping[str, Any]) -> MDP | MarkovChain:
    reader = _Reader(document)
    top = reader.fields((), document.data, _TOP)
    if "format" in top and reader.text(*top["format"]) != str(FORMAT):
        raise reader.error(top["format"][0], f"this version of mdpgym reads format {FORMAT} only. Upgrade it.")
    if ("transitions" in top) == ("chain" in top):
        raise InputError("A model has either 'transitions', by state and action, or 'chain', by state.")
    given = {name: reader.setting(name, *top[name]) for name in SETTINGS if name in top and top[name][1] is not None}
    settings = overridden(given, options)
    if "chain" in top:
        return reader.chain(*top["chain"], settings)
    outcomes = [
        outcome
        for place, state, actions in reader.items(*top["transitions"], "states to their actions")
        for keys, action, value in reader.items(place, actions, "actions; a state without any goes under 'terminal'")
        for outcome in reader.outcomes(keys, state, action, value)
    ]
    wording = Wording(reader.where, lambda action: f"'{action}: {FORBIDDEN}'", f"set 'missing_actions: {FORBIDDEN}'")
    return mdp_of_outcomes(outcomes, settings, wording)


def document_of(model: MDP | MarkovChain) -> dict[str, Any]:
    """Plain data that `model_of_document` reads back."""
    states = names_as_text(model.states)
    document = {"format": FORMAT, **settings_of(model, states)}
    if isinstance(model, MarkovChain):
        rows = model.moves.tolil()
        named = (
            {states[to]: float(p) for to, p in zip(*row, strict=True)} for row in zip(rows.rows, rows.data, strict=True)
        )
        return document | {"chain": dict(zip(states, named, strict=True))}
    transitions: dict[str, dict[str, Any]] = {state: {} for state in states}
    for (state, action), group in groupby(
        outcomes_of_mdp(model, states, names_as_text(model.actions)), lambda o: o[:2]
    ):
        by_result: dict[tuple[float, bool], dict[str | None, float]] = {}
        for outcome in group:
            by_result.setdefault((outcome.reward, outcome.terminated), {})[outcome.next_state] = outcome.probability
        parts: list[Any] = [
            FORBIDDEN if None in after else {"reward": reward, "next": after} | ({"terminated": True} if ends else {})
            for (reward, ends), after in by_result.items()
        ]
        transitions[state][action] = parts if len(parts) > 1 else parts[0]
    return document | {"transitions": transitions}
