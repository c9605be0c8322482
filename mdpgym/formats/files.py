"""Models in files, told apart by their suffix."""

import gc
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mdpgym.errors import InputError
from mdpgym.formats import csv_matrix, csv_table, documents, npz, yaml_text
from mdpgym.formats.sheet import csv_bytes
from mdpgym.formats.text import read_text, write_atomically
from mdpgym.models.chain import MarkovChain
from mdpgym.models.mdp import MDP
from mdpgym.models.objective import OBJECTIVE
from mdpgym.models.pomdp import POMDP

MAX_TEXT_BYTES = 100_000_000
_Model = MDP | MarkovChain | POMDP
_Reader = Callable[[Path, Mapping[str, Any]], _Model]


def load(path: str | PathLike[str], **options: Any) -> _Model:
    """The model in a .csv, .tsv, .yaml, .json, .npz or .pomdp file. Nothing in the file is run or unpickled.

    `options` replace what the file says: `discount`, `horizon`, `average` and `initial`; for a table, YAML or JSON
    also `terminal`, `may_stop`, `normalize` and `missing_actions="forbidden"`. One that is None is left out.
    A chain becomes an MDP with `task="predict"`, which pays for guessing the next state, or with `rewards` by state.
    """
    path = Path(path)
    if (reader := _READERS.get(path.suffix.lower())) is None:
        advice = "Save the sheet as CSV." if path.suffix.lower() in (".xls", ".xlsx", ".ods") else ""
        raise InputError(f"{path}: a model file ends in one of {', '.join(_READERS)}. {advice}".strip())
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file." if path.exists() else f"There is no file {path}.")
    try:
        given = {name: value for name, value in options.items() if value is not None}
        with _collector_paused():
            return _read_task(reader, path, given) if given.keys() & {"task", "rewards"} else reader(path, given)
    except InputError as error:
        message = " ".join(str(error).splitlines())
        joint = ", " if message.startswith(("line ", "at ")) else ": "
        raise InputError(message if str(path) in message else f"{path}{joint}{message}") from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A text file becomes millions of small containers, and searching them for cycles would double the time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def _read_task(reader: _Reader, path: Path, options: dict[str, Any]) -> MDP:
    task, rewards = options.pop("task", "watch"), options.pop("rewards", None)
    objective = {name: options.pop(name) for name in OBJECTIVE if name in options}
    if not isinstance(chain := reader(path, options), MarkovChain):
        raise InputError("Only a chain takes a task or rewards. Leave them out.")
    if (task, rewards is None) not in (("predict", True), ("watch", False)):
        raise InputError('Give a chain either task="predict", or rewards with one number for each state.')
    return chain.to_predict(**objective) if rewards is None else chain.to_watch(rewards, **objective)


def _read_csv(path: Path, options: Mapping[str, Any]) -> _Model:
    text = read_text(path, MAX_TEXT_BYTES)
    found = csv_table.find_header(text)
    return csv_table.read_table(text, *found, options) if found else csv_matrix.read_matrix(text, options)


def _read_yaml(path: Path, options: Mapping[str, Any]) -> _Model:
    return documents.model_of_document(yaml_text.read_yaml(path, as_typed=True), options)


def _read_json(path: Path, options: Mapping[str, Any]) -> _Model:
    return documents.model_of_document(documents.parse_json(read_text(path, MAX_TEXT_BYTES), str(path)), options)


def _read_pomdp(path: Path, options: Mapping[str, Any]) -> _Model:
    from mdpgym.formats.pomdp import read_pomdp

    return read_pomdp(path, **options)


_READERS: dict[str, _Reader] = {
    **dict.fromkeys((".csv", ".tsv"), _read_csv),
    **dict.fromkeys((".yaml", ".yml"), _read_yaml),
    ".json": _read_json,
    ".npz": npz.read_npz,
    ".pomdp": _read_pomdp,
}


def save(model: _Model, path: str | PathLike[str]) -> None:
    """Write a model that `load` reads back. A file of that name is replaced only once the new one is whole.

    .npz keeps everything exactly. .csv, .yaml and .json hold an MDP or a chain, with its names as text.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if not isinstance(model, _Model):
        remedy = "Save its lift()." if hasattr(model, "lift") else "Give an MDP, a MarkovChain or a POMDP."
        raise InputError(f"A {type(model).__name__} cannot be saved. {remedy}")
    if suffix == ".npz":
        np.savez(packed := io.BytesIO(), **npz.to_arrays(model))  # type: ignore[arg-type]
        write_atomically(path, packed.getvalue())
    elif suffix not in (".csv", ".yaml", ".yml", ".json") or isinstance(model, POMDP):
        raise InputError(f"{path}: save as .npz or, for an MDP or a chain, as .csv, .yaml or .json.")
    else:
        with _collector_paused():
            write_atomically(path, _text_of(model, suffix))


def _text_of(model: MDP | MarkovChain, suffix: str) -> bytes:
    most = yaml_text.MAX_BYTES if suffix in (".yaml", ".yml") else MAX_TEXT_BYTES
    too_large = InputError(f"As {suffix} this model would pass the limit of {most:,} bytes. Save it as .npz.")
    if 8 * (len(model.rows.target) if isinstance(model, MDP) else model.moves.nnz) > most:
        raise too_large
    if suffix == ".csv":
        text = csv_table.table_text(model) if isinstance(model, MDP) else csv_matrix.matrix_text(model)
        data = csv_bytes(text)
    elif suffix == ".json":
        data = f"{json.dumps(documents.document_of(model), indent=1, ensure_ascii=False)}\n".encode()
    else:
        document = documents.document_of(model)
        # Writing YAML is slow, and it is longer than JSON without quotes or spaces.
        if len(re.sub(r'\\u....|["\\ ]', "", json.dumps(document))) > most:
            raise too_large
        data = yaml_text.dump_yaml(document).encode()
    if len(data) > most:
        raise too_large
    return data
