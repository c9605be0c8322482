"""The rules for rows, masks and terminal states, applied once so that compiled code can trust the result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.models.entries import Entries
from mdpgym.models.inputs import SUM_TOLERANCE, flags, state_set
from mdpgym.models.labels import Labels
from solvers.arrays import EPS, Bools, frozen
from solvers.rows import Rows, reduce_rows, shortfall

MAX_REWARD = 1e150
REMEDIES = "Pass normalize=True to rescale the rows, or may_stop=True if missing mass is the chance of stopping."


@dataclass(frozen=True)
class Validated:
    rows: Rows
    # Describes a short row that was rescaled to 1, though it could have been meant to leak.
    doubtful_row: str | None


def validate(
    entries: Entries,
    states: Labels,
    actions: Labels,
    *,
    mask: Any = None,
    terminal: Any = None,
    terminal_reward: str | None = None,
    may_stop: bool = False,
    normalize: bool = False,
) -> Validated:
    """Check `entries`, which this consumes, and put them in the form that `Rows` promises."""
    if may_stop and normalize:
        raise InputError("normalize=True removes the missing mass that may_stop=True keeps. Choose one.")
    if terminal_reward not in (None, "pay", "ignore"):
        raise InputError(f'terminal_reward is {terminal_reward!r}. Give "pay" or "ignore".')
    builder = _Builder(entries, states, actions)
    allowed, is_terminal = builder.drop_unused(mask, state_set("terminal", terminal, states))
    builder.check_numbers(allowed & ~is_terminal[:, None])
    builder.end_at_terminals(allowed, is_terminal, terminal_reward)
    doubtful_row = builder.settle_sums(allowed.ravel(), may_stop, normalize)
    arrays: list[Any] = [entries.indptr, entries.target, entries.probability, entries.reward, entries.stops]
    return Validated(Rows(entries.n_states, entries.n_actions, *map(frozen, arrays)), doubtful_row)


@dataclass
class _Builder:
    entries: Entries
    states: Labels
    actions: Labels

    def place(self, row: int) -> str:
        state, action = divmod(int(row), len(self.actions))
        if len(self.actions) == 1:
            return self.states.describe(state)
        return f"{self.states.describe(state)}, {self.actions.describe(action)}"

    def place_of_entry(self, entry: int) -> str:
        row = int(np.searchsorted(self.entries.indptr, entry, side="right")) - 1
        return f"from {self.place(row)} to {self.states.describe(self.entries.target[entry])}"

    def states_with_entries(self) -> Bools:
        return np.diff(self.entries.indptr[:: len(self.actions)]) > 0

    def drop_unused(self, mask: Any, listed_terminal: Bools) -> tuple[Bools, Bools]:
        """Remove zeros, masked rows and terminal states' rows. Returns the mask and the terminal states."""
        entries = self.entries
        shape = (entries.n_states, entries.n_actions)
        allowed = np.ones(shape, dtype=bool) if mask is None else flags("The mask", mask)
        if allowed.shape != shape:
            raise InputError(f"The mask has shape {allowed.shape}. Give {shape}: states by actions.")
        entries.keep(entries.probability != 0)
        no_action = ~allowed.any(axis=1)
        if (stuck := np.flatnonzero(no_action & ~listed_terminal & self.states_with_entries())).size:
            raise InputError(
                f"The mask allows no action in {self.states.describe_all(stuck)}. "
                "Allow one, or list the state in terminal=."
            )
        used = allowed & ~listed_terminal[:, None]
        if not used.all():
            entries.keep(np.repeat(used.ravel(), np.diff(entries.indptr)))
        allowed[no_action] = True
        return allowed, ~self.states_with_entries()

    def check_numbers(self, used: Bools) -> None:
        entries = self.entries
        probability = entries.probability
        if not (probability.min(initial=1) > 0 and probability.max(initial=1) <= MAX_REWARD):
            entry = np.flatnonzero(~((probability > 0) & (probability <= MAX_REWARD)))[0]
            raise InputError(
                f"The probability {self.place_of_entry(entry)} is {probability[entry]}. Give one from 0 to 1."
            )
        remedy = f"Give a finite number, at most {MAX_REWARD:g} in size; to forbid an action, use mask=."
        if entries.pair_reward is not None:
            if (bad := np.flatnonzero(used.ravel() & ~(np.abs(entries.pair_reward) <= MAX_REWARD))).size:
                raise InputError(f"The reward of {self.place(bad[0])} is {entries.pair_reward[bad[0]]}. {remedy}")
        elif (bad := np.flatnonzero(~(np.abs(entries.reward) <= MAX_REWARD))).size:
            raise InputError(f"The reward {self.place_of_entry(bad[0])} is {entries.reward[bad[0]]}. {remedy}")

    def end_at_terminals(self, allowed: Bools, is_terminal: Bools, terminal_reward: str | None) -> None:
        """Give terminal states their one last step, and stop on entering those that pay nothing."""
        entries = self.entries
        rows = np.flatnonzero(allowed & is_terminal[:, None])
        if not len(rows):
            return
        silent = is_terminal.copy()
        if entries.pair_reward is not None:
            own = entries.pair_reward[rows]
            paying = rows[own != 0]
            if terminal_reward == "ignore":
                entries.pair_reward[rows] = 0.0
            elif (bad := rows[~(np.abs(own) <= MAX_REWARD)]).size:
                raise InputError(
                    f"The reward of terminal {self.place(bad[0])} is {entries.pair_reward[bad[0]]}. "
                    'Give a finite number, or pass terminal_reward="ignore".'
                )
            elif len(paying) and terminal_reward is None:
                raise InputError(
                    f"Terminal {self.place(paying[0])} has reward {entries.pair_reward[paying[0]]:g}. Pass "
                    'terminal_reward="pay" to earn it on one last step, or terminal_reward="ignore".'
                )
            else:
                silent[paying // entries.n_actions] = False
        entries.stops |= silent[entries.target]
        entries.add_stops(rows, np.ones(len(rows)))

    def settle_sums(self, allowed: Bools, may_stop: bool, normalize: bool) -> str | None:
        """Make each allowed row sum to 1, or refuse it."""
        entries = self.entries
        lengths = np.diff(entries.indptr)
        missing = np.where(allowed, shortfall(entries.probability, entries.indptr), 0.0)
        is_short = missing > 4 * entries.eps * lengths
        is_long = -missing > 4 * entries.eps * lengths

        def describe(flagged: Bools) -> str:
            row = int(np.argmax(flagged))
            total = entries.probability[entries.indptr[row] : entries.indptr[row + 1]].sum()
            return f"The row of {self.place(row)} sums to {total:.15g}, not 1."

        doubtful_row = None
        if may_stop:
            if is_long.any():
                raise InputError(f"{describe(is_long)} With may_stop=True a row may sum to less, never to more.")
        elif (is_empty := allowed & (lengths == 0)).any():
            raise InputError(
                f"{describe(is_empty)} normalize=True cannot fill it: pass may_stop=True if the action stops "
                "the process, or forbid it with mask=."
            )
        elif not normalize:
            if (wrong := (np.abs(missing) > SUM_TOLERANCE) | (is_short & (lengths == 1))).any():
                raise InputError(f"{describe(wrong)} {REMEDIES}")
            doubtful_row = describe(is_short) if is_short.any() else None
        leaks = is_short & may_stop
        # Rows that are right within rounding keep their bits, so that a saved model loads unchanged.
        if (rescaled := (np.abs(missing) > EPS / 2 * (lengths + 2)) & ~leaks).any():
            sums = reduce_rows(np.add, entries.probability, entries.indptr)
            entries.probability /= np.repeat(np.where(rescaled, sums, 1.0), lengths)
        entries.add_stops(np.flatnonzero(leaks), missing[leaks])
        return doubtful_row
