"""Experiments without the seconds that worker processes and figures take."""

import cloudpickle
import pytest

import mdpgym
from mdpgym.experiments import runner
from mdpgym.experiments.training import attempt

ECONOMY = "mdpgym/Economy-v0"
SMALL = {"steps": 200, "seeds": 2, "checkpoints": 2, "envs": [ECONOMY], "agents": ["q-learning"]}


class InProcess:
    """Stands in for `LocalWorkers`, and keeps the seeds that it has trained."""

    def __init__(self):
        self.trained = []

    def pickled(self, contender):
        return cloudpickle.dumps(contender)

    def do(self, job, tasks):
        for number, (parcel, order) in enumerate(tasks):
            self.trained += [order.seed] * (job.__name__ == "train")
            yield number, attempt(job, parcel, order)

    def close(self):
        pass


@pytest.fixture
def run(monkeypatch, tmp_path):
    """`run(**changes)` runs `SMALL` with these changes, in the test's own folder."""
    workers = InProcess()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "LocalWorkers", lambda *_: workers)
    monkeypatch.setattr(runner, "_report", lambda _: None)

    def run(out="out", **changes):
        workers.trained.clear()
        return mdpgym.run_experiment(SMALL | changes, out)

    run.trained = workers.trained
    return run


def contents(folder):
    return {str(path): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
