"""A model as NumPy arrays: exact to the bit, with its names and layout, and with nothing pickled."""

import json
import math
import zipfile
import zlib
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import scipy.sparse as sp

from mdpgym.errors import InputError
from mdpgym.formats.settings import check_chain_options, check_options, overridden
from mdpgym.models.chain import MarkovChain
from mdpgym.models.inputs import MAX_ENTRIES, MAX_PAIRS, check_size, floats, numbers_below, whole_number
from mdpgym.models.labels import Labels
from mdpgym.models.layout import Layout
from mdpgym.models.mdp import MDP
from mdpgym.models.objective import OBJECTIVE
from mdpgym.models.pomdp import POMDP
from solvers.rows import row_of_entries

FORMAT = 1
MAX_BYTES = 32 * MAX_ENTRIES  # unpacked
_OUTCOMES = ("target", "probability", "reward", "stops")
_BY_STATE = ("initial.npy", "indptr.npy", "leak.npy")


def to_arrays(model: MDP | MarkovChain | POMDP) -> dict[str, np.ndarray]:
    """`header` is JSON in UTF-8. A name that is not a string, a number or a tuple of those is kept as its text."""
    if isinstance(model, MarkovChain):
        header: dict[str, Any] = {"kind": "chain"}
        arrays = {"leak": model.leak, **_sparse_arrays("moves", model.moves)}
    else:
        header = {"kind": "mdp", "n_actions": model.n_actions, "actions": _names(model.actions)}
        header["objective"] = model.objective.keywords()
        arrays = {name: getattr(model.rows, name) for name in ("indptr", *_OUTCOMES)}
        if isinstance(model, POMDP):
            header |= {"kind": "pomdp", "n_observations": model.n_observations}
            header["observations"] = _names(model.observations)
            arrays |= {"observed": model.observed, **_sparse_arrays("first", model.first)}
        elif layout := model.layout:
            header["layout"] = {"names": layout.names, "tiles": layout.tiles}
            arrays |= {"features": layout.features} | ({} if layout.moves is None else {"aims": layout.moves})
    text = json.dumps({"format": FORMAT, "states": _names(model.states), **header}, default=_plain)
    return {"header": np.frombuffer(text.encode(), dtype=np.uint8), "initial": model.initial, **arrays}


def _names(names: Sequence[Hashable]) -> Sequence[Hashable] | None:
    return None if isinstance(names, range) else names


def _plain(name: object) -> Any:
    return name.item() if isinstance(name, np.integer | np.floating | np.bool_) else str(name)


def _sparse_arrays(name: str, matrix: sp.csr_array) -> dict[str, np.ndarray]:
    return {f"{name}_{part}": getattr(matrix, part) for part in ("indptr", "indices", "data")}


def from_arrays(arrays: Mapping[str, np.ndarray]) -> MDP | MarkovChain | POMDP:
    """The model that `to_arrays` was given, checked like any other input."""
    try:
        header = json.loads(arrays["header"].tobytes())
        if header["format"] != FORMAT:
            raise InputError(f"This model has format {header['format']!r}; this mdpgym reads {FORMAT}. Upgrade it.")
        return _model(header, arrays)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"This is not a whole saved model ({type(error).__name__}: {error}). Save it again.") from None


def _model(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> MDP | MarkovChain | POMDP:
    initial, states = floats("initial", arrays["initial"]), _tuples(header["states"])
    n_states = len(initial)
    if header["kind"] == "chain":
        moves, leak = _sparse(arrays, "moves", n_states, n_states), floats("leak", arrays["leak"])
        _check_distributions("moves", sp.hstack([moves, leak[:, None]], format="csr"))
        return MarkovChain.from_moves(moves, leak, initial, Labels("state", n_states, states))
    n_actions = whole_number("n_actions", header["n_actions"])
    check_size(n_states, n_actions)
    indptr = _checked_indptr(arrays["indptr"], n_states * n_actions, *(arrays[name] for name in _OUTCOMES))
    mdp = MDP.from_transitions(
        *np.divmod(row_of_entries(indptr), np.int32(n_actions)),
        *(arrays[name] for name in _OUTCOMES),
        n_states=n_states,
        n_actions=n_actions,
        mask=np.diff(indptr).reshape(n_states, n_actions) > 0,
        initial=initial,
        states=states,
        actions=_tuples(header["actions"]),
        **{name: header["objective"][name] for name in OBJECTIVE if name in header["objective"]},
    )
    if not np.array_equal(mdp.rows.indptr, indptr):
        raise ValueError("outcomes are missing")
    if header["kind"] == "pomdp":
        return _pomdp(mdp, header, arrays)
    if layout := header.get("layout"):
        names, tiles = _tuples(layout["names"]), _tuples(layout["tiles"])
        return mdp.replace(layout=Layout(arrays["features"], names, tiles, arrays.get("aims")))
    return mdp


def _pomdp(mdp: MDP, header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> POMDP:
    count = whole_number("n_observations", header["n_observations"])
    if count > MAX_PAIRS:
        raise InputError(f"The channel has {count:,} observations; the limit is {MAX_PAIRS:,}.")
    observed = numbers_below("observed", arrays["observed"], count).reshape(mdp.rows.target.shape)
    first = _sparse(arrays, "first", mdp.n_states, count)
    _check_distributions("first", first)
    return POMDP.from_outcomes(mdp, observed, Labels("observation", count, _tuples(header["observations"])), first)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _checked_indptr(indptr: np.ndarray, n_rows: int, *columns: np.ndarray) -> np.ndarray:
    indptr = numbers_below("indptr", indptr, min(columns[0].size, MAX_ENTRIES) + 1)
    fits = indptr.shape == (n_rows + 1,) and {column.shape for column in columns} == {(indptr[-1],)}
    if not fits or indptr[0] or (np.diff(indptr) < 0).any():
        raise ValueError("the rows do not fit their entries")
    return indptr.astype(np.int32)


def _sparse(arrays: Mapping[str, np.ndarray], name: str, n_rows: int, n_columns: int) -> sp.csr_array:
    data, indices = floats(name, arrays[f"{name}_data"]), numbers_below(name, arrays[f"{name}_indices"], n_columns)
    indptr = _checked_indptr(arrays[f"{name}_indptr"], n_rows, data, indices)
    return sp.csr_array((data, indices.astype(np.int32), indptr), shape=(n_rows, n_columns))


def _check_distributions(name: str, matrix: sp.csr_array) -> None:
    if not ((matrix.data >= 0) & (matrix.data <= 2)).all() or not np.allclose(matrix.sum(axis=1), 1, rtol=1e-9, atol=0):
        raise ValueError(f"the rows of {name} are not distributions")


def read_npz(path: Path, options: Mapping[str, Any]) -> MDP | MarkovChain | POMDP:
    """A saved model, or a user's own arrays `P` and `R`, with which `options` are those of `MDP`."""
    arrays = _unpack(path)
    if "header" not in arrays:
        return _from_own_arrays(arrays, options)
    model = from_arrays(arrays)
    if isinstance(model, MarkovChain):
        check_chain_options(options, ["initial"])
        return MarkovChain.from_moves(
            model.moves, model.leak, options.get("initial", model.initial), model.state_labels
        )
    check_options(options, [*OBJECTIVE, "initial"], "A saved model")
    return model.replace(**options) if options else model


def _from_own_arrays(arrays: dict[str, np.ndarray], options: Mapping[str, Any]) -> MDP:
    known = (*OBJECTIVE, "initial", "mask", "terminal", "may_stop", "normalize", "action_first", "states", "actions")
    if not {"P", "R"} <= arrays.keys():
        raise InputError(f"This holds {', '.join(arrays) or 'nothing'}. Give a saved model, or the arrays P and R.")
    transitions, rewards = arrays.pop("P"), arrays.pop("R")
    given = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    check_options(given | dict(options), (*known, "terminal_reward"), "A file of P and R")
    settings = overridden(given, options)
    if transitions.ndim == 3 and len(set(transitions.shape)) == 1 < len(transitions) and "action_first" not in settings:
        raise InputError(
            f"P has shape {transitions.shape}: (S, A, S) or (A, S, S)? Give action_first as false or true."
        )
    return MDP(transitions, rewards, **settings)


def _unpack(path: Path) -> dict[str, np.ndarray]:
    """Sizes are checked against what the archive really holds, before any array is allocated."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if (total := sum(member.file_size for member in members)) > min(MAX_BYTES, 1100 * path.stat().st_size):
                raise InputError(f"This claims to unpack to {total:,} bytes; the limit is {MAX_BYTES:,}.")
            return {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}
    except (InputError, FileNotFoundError):
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        TokenError,
        ValueError,
        EOFError,
        OSError,
        RuntimeError,
        SyntaxError,
    ) as error:
        raise InputError(f"This is not a readable .npz file: {' '.join(str(error).split())[:200]}.") from None


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(file)
        count, most = math.prod(shape), MAX_PAIRS + 1 if member.filename in _BY_STATE else MAX_ENTRIES
        if count > most:
            raise InputError(f"{member.filename!r} declares {count:,} values; the limit is {most:,}.")
        if count * dtype.itemsize > member.file_size and not dtype.hasobject:
            raise ValueError(f"{member.filename!r} is shorter than it declares")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)
