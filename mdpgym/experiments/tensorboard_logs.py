"""A finished run's curves as TensorBoard scalars."""

import importlib.util
import io
import math
import time
from pathlib import Path

from mdpgym.errors import MissingExtraError
from mdpgym.experiments.saved import Run, read_run
from mdpgym.formats.text import write_atomically

_LOGGED = ("value", "behaviour_value", "optimum", "gap", "score", "regret")


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise MissingExtraError("`tensorboard: true` needs TensorBoard. Install it with: pip install tensorboard")


def log_run(folder: Path, run: Run) -> None:
    """Written whole from the run's file, so that a resumed or distant run is logged once, like any other."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    path = run.path(folder, "", under="tensorboard") / "events.out.tfevents.mdpgym"
    if path.exists():
        return
    columns, content = read_run(folder, run).columns, io.BytesIO()
    writer = RecordWriter(content)
    writer.write(Event(wall_time=time.time(), file_version="brain.Event:2").SerializeToString())
    for row, step in enumerate(columns["step"]):
        event = Event(wall_time=time.time(), step=step)
        for name in _LOGGED:
            if math.isfinite(columns[name][row]):
                event.summary.value.add(tag=f"exact/{name}", simple_value=columns[name][row])
        writer.write(event.SerializeToString())
    write_atomically(path, content.getvalue())
