"""Outcomes listed by name, as text files hold them, to and from an MDP.

A slip of the keyboard must never make another valid model. So a state is terminal, and an action forbidden,
only where the file says so, and never because rows are absent.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from mdpgym.errors import InputError
from mdpgym.formats.names import Names
from mdpgym.formats.settings import FORBIDDEN, SETTINGS, check_options
from mdpgym.formats.typed_values import tidy_name
from mdpgym.models.inputs import SUM_TOLERANCE, check_size
from mdpgym.models.mdp import MDP
from solvers.arrays import Bools

UNNAMED_END = "(end)"  # where a terminated outcome leads if it names no next state


class Outcome(NamedTuple):
    state: str
    action: str
    next_state: str | None  # None says that the action is forbidden
    probability: float = 1.0
    reward: float = 0.0
    terminated: bool = False
    place: Any = None


@dataclass(frozen=True)
class Wording:
    """How one format words a place ("line 7") and the two remedies that it offers."""

    where: Callable[[Any], str]
    forbid: Callable[[str], str]
    forbid_all: str

    def error(self, outcome: Outcome, problem: str) -> InputError:
        return InputError(f"{self.where(outcome.place)}: {problem}")


def mdp_of_outcomes(outcomes: Sequence[Outcome], settings: Mapping[str, Any], wording: Wording) -> MDP:
    check_options(settings, SETTINGS)
    options = dict(settings)
    missing_actions = str(options.pop("missing_actions", "error")).lower()
    if missing_actions not in ("error", FORBIDDEN):
        raise InputError(f"missing_actions is {missing_actions!r}. Give {FORBIDDEN!r}, or leave it out.")
    may_omit = missing_actions == FORBIDDEN
    listed = options.pop("terminal", ())
    terminal = [tidy_name(str(name)) for name in (listed if isinstance(listed, list | tuple | set) else [listed])]
    states = _all_states(outcomes, _names(outcomes, "state", may_omit, wording), terminal, wording)
    actions = _names(outcomes, "action", may_omit, wording)
    check_size(len(states), len(actions))
    is_terminal = np.zeros(len(states), dtype=bool)
    is_terminal[[states.number(name, "The terminal state") for name in terminal]] = True
    pairs: defaultdict[tuple[Any, Any], list[Outcome]] = defaultdict(list)
    for name_pair, run in groupby(outcomes, itemgetter(0, 1)):
        pairs[states.find(name_pair[0]), actions.find(name_pair[1])] += run
    allowed = np.zeros((len(states), len(actions)), dtype=bool)
    kept: list[Outcome] = []
    rows: list[int] = []
    arrivals: list[int | None] = []
    for (state, action), group in pairs.items():
        targets = [None if one.next_state is None else states.find(one.next_state) for one in group]
        _check_pair(group, targets, bool(is_terminal[state]), options, wording)
        if targets != [None]:
            allowed[state, action] = True
            kept += group
            rows += [state * len(actions) + action] * len(group)
            arrivals += targets
    _check_choices(pairs, allowed, is_terminal, may_omit, wording)
    if not kept:
        raise InputError("There are no transitions.")
    options |= {"mask": allowed, "terminal": is_terminal, "initial": states.start(options.get("initial"))}
    options |= {"n_states": len(states), "n_actions": len(actions), "states": states.labels, "actions": actions.labels}
    amounts = (list(map(attrgetter(field), kept)) for field in ("probability", "reward", "terminated"))
    return MDP.from_transitions(*np.divmod(rows, len(actions)), arrivals, *amounts, **options)


def _check_choices(
    pairs: Mapping[tuple[int, int], list[Outcome]], allowed: Bools, is_terminal: Bools, may_omit: bool, wording: Wording
) -> None:
    """A state with rows allows some action and, unless `may_omit`, says something of every action."""
    mentioned = np.zeros_like(allowed)
    mentioned[tuple(np.array(list(pairs)).T)] = True
    is_sound = allowed.any(axis=1) & (mentioned.all(axis=1) | may_omit)
    for state in np.flatnonzero(mentioned.any(axis=1) & ~is_terminal & ~is_sound):
        first = next(group[0] for (number, _), group in pairs.items() if number == state)
        if not allowed[state].any():
            raise wording.error(first, f"state {first.state!r} allows no action. Allow one, or list it as terminal.")
        # An action that few states have is more likely misspelt than missing from all the others.
        action = np.argmin(np.where(mentioned[state], np.inf, mentioned.sum(axis=0)))
        other = next(group[0] for (_, number), group in pairs.items() if number == action)
        raise wording.error(
            first,
            f"state {first.state!r} lacks action {other.action!r}, which state {other.state!r} has "
            f"({wording.where(other.place)}). Add its outcomes or, if it is not allowed there, "
            f"{wording.forbid(other.action)}; to forbid all that is left out, {wording.forbid_all}.",
        )


def _names(outcomes: Sequence[Outcome], kind: str, may_omit: bool, wording: Wording) -> Names:
    """The states or the actions. Spellings in other letter case are one name, unless each has full rows."""
    name_of, partner_of = attrgetter(kind), attrgetter("action" if kind == "state" else "state")
    texts = dict.fromkeys(map(name_of, outcomes))
    if len(set(map(str.casefold, texts))) == len(texts):
        return Names(texts)
    spellings: defaultdict[str, dict[str, Outcome]] = defaultdict(dict)
    for outcome in outcomes:
        spellings[name_of(outcome).casefold()].setdefault(name_of(outcome), outcome)
    merged: defaultdict[tuple[str, str], float] = defaultdict(float)
    for outcome in outcomes:
        if len(spellings[folded := name_of(outcome).casefold()]) > 1:
            merged[folded, partner_of(outcome)] += outcome.probability
    distinct = {folded for (folded, _), total in merged.items() if total > 1 + SUM_TOLERANCE}
    for folded, _ in merged:
        if folded not in distinct and may_omit:
            first, second, *_ = spellings[folded].values()
            raise wording.error(
                second,
                f"{name_of(second)!r} differs from {name_of(first)!r} ({wording.where(first.place)}) only in letter "
                "case. Spell them alike, or tell them apart by more.",
            )
    return Names(text if text.casefold() in distinct else next(iter(spellings[text.casefold()])) for text in texts)


def _all_states(outcomes: Iterable[Outcome], with_rows: Names, terminal: list[str], wording: Wording) -> Names:
    """A state needs no rows if it is listed as terminal, or if every step into it ends the episode."""
    ends = {name.casefold(): name for name in terminal}
    entered: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        if (name := outcome.next_state) is None or with_rows.find(name) is not None:
            continue
        if not outcome.terminated and name.casefold() not in ends:
            raise wording.error(
                outcome,
                f"the next state {name!r} has no rows of its own. {Names([*with_rows.texts, *terminal]).hint(name)} "
                "If the process ends there, mark this outcome as terminated.",
            )
        entered.setdefault(name.casefold(), []).append(outcome)
    states = Names([*with_rows.texts, *(ends.get(key, str(into[0].next_state)) for key, into in entered.items())])
    for key, into in reversed(entered.items()):
        if len(into) == 1 and key not in ends and (meant := states.lookalike(key)):
            raise wording.error(
                into[0],
                f"the next state {into[0].next_state!r} appears only here. Did you mean {meant!r}? If it is an end of "
                "its own, list it under the setting 'terminal'.",
            )
    return states


def _check_pair(
    group: list[Outcome], targets: list[int | None], is_terminal: bool, options: Mapping[str, Any], wording: Wording
) -> None:
    first = group[0]
    pair = f"state {first.state!r}, action {first.action!r}"
    seen: dict[tuple, Outcome] = {}
    total = 0.0
    for outcome, target in zip(group, targets, strict=True):
        total += outcome.probability
        if (earlier := seen.setdefault((target, outcome.reward, outcome.terminated), outcome)) is not outcome:
            raise wording.error(outcome, f"this repeats {wording.where(earlier.place)} ({pair}). Keep one of them.")
        if target is None and len(group) > 1:
            raise wording.error(outcome, f"{pair} is forbidden here, but also has outcomes. Keep one or the other.")
        if outcome.probability < 0 or (outcome.probability > 1 + SUM_TOLERANCE and not options.get("normalize")):
            raise wording.error(outcome, f"the probability is {outcome.probability:g}. Give one from 0 to 1.")
        if is_terminal and outcome.reward:
            raise wording.error(outcome, f"state {first.state!r} is listed as terminal, so it cannot pay a reward.")
    is_short, is_long = total < 1 - SUM_TOLERANCE and not options.get("may_stop"), total > 1 + SUM_TOLERANCE
    if total == 0 or math.isinf(total) or ((is_short or is_long) and not options.get("normalize")):
        places = ", ".join(dict.fromkeys(wording.where(outcome.place) for outcome in group[:8]))
        cause = "repeated" if is_long else "missing"
        raise InputError(
            f"{places}: the probabilities of {pair} sum to {total:.10g}, not 1. Look for a {cause} row or a "
            "misspelt name. In place of rounded numbers write fractions, such as 1/3."
        )


def outcomes_of_mdp(mdp: MDP, states: Sequence[str], actions: Sequence[str]) -> Iterator[Outcome]:
    """Every state and action in order, with outcomes that are alike merged."""
    rows = mdp.rows
    bounds = rows.indptr.tolist()
    kinds = list(zip(rows.target.tolist(), rows.reward.tolist(), rows.stops.tolist(), strict=True))
    probability = rows.probability.tolist()
    for row in range(len(bounds) - 1):
        pair = states[row // len(actions)], actions[row % len(actions)]
        merged: defaultdict[tuple[int, float, bool], float] = defaultdict(float)
        for entry in range(bounds[row], bounds[row + 1]):
            merged[kinds[entry]] += probability[entry]
        for (target, reward, stops), total in merged.items():
            yield Outcome(*pair, states[target], total, reward, stops)
        if not merged:
            yield Outcome(*pair, None)
