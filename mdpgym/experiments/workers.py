"""Where runs happen: in processes on this machine, or on a Dask cluster. Both do the same work on the same bytes."""

import contextlib
import importlib
import logging
import os
import signal
import sys
import sysconfig
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from functools import partial
from typing import Any

import cloudpickle
from joblib.externals import loky

from mdpgym.errors import InputError, MissingExtraError
from mdpgym.experiments.plan import Contender
from mdpgym.experiments.training import Job, Mishap, Order, attempt

Task = tuple[bytes, Order]

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_LOST = "Its worker died, as it does when memory runs out or compiled code crashes."
_CONNECT_SECONDS = 10


class LocalWorkers:
    """Each process has an executor to itself, so that its death takes one run with it and no other."""

    def __init__(self, count: int, modules: Sequence[str]) -> None:
        # loky replaces a process that has grown by 300 MB, between two runs. That loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
        self._modules = modules
        self._executors = [self._started() for _ in range(count)]

    def _started(self) -> Any:
        executor = loky.ProcessPoolExecutor(1, initializer=_settle_in, initargs=(os.getpid(),), env=_ONE_THREAD)
        executor.submit(_preload, self._modules)  # while the models are being solved
        return executor

    def pickled(self, contender: Contender) -> bytes:
        return cloudpickle.dumps(contender)

    def do(self, job: Job, tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        """Each task's number, with its result or `Mishap`, in the order of finishing."""
        waiting = iter(enumerate(tasks))
        running: dict[Future, tuple[int, int]] = {}

        def feed(slot: int) -> None:
            for number, task in waiting:
                try:
                    future = self._executors[slot].submit(attempt, job, *task)
                except loky.BrokenProcessPool:
                    self._executors[slot] = self._started()
                    future = self._executors[slot].submit(attempt, job, *task)
                running[future] = slot, number
                return

        for slot in range(len(self._executors)):
            feed(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, number = running.pop(future)
                feed(slot)
                error = future.exception()
                yield number, future.result() if error is None else Mishap(_LOST, str(error))

    def close(self) -> None:
        for executor in self._executors:
            executor.shutdown(wait=True, kill_workers=True)


def _settle_in(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _preload(modules: Sequence[str]) -> None:
    for module in modules:
        importlib.import_module(module)


class ClusterWorkers:
    """Models and results travel through the scheduler, which gives a lost worker's runs to another."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise MissingExtraError('--cluster needs Dask. Install it with: pip install "dask[distributed]"') from None
        self._dask = distributed
        try:
            distributed.comm.resolve_address(address)  # a client that fails on this takes long to clean up
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        if not self._client.nthreads():
            print(f"Waiting for workers to join {address}", file=sys.stderr)

    def pickled(self, contender: Contender) -> bytes:
        """A user's module that is not installed travels with the agent, as the workers have no copy of it."""
        module = sys.modules.get(getattr(contender.algorithm, "__module__", "").partition(".")[0])
        if module is None or module.__name__ in ("__main__", "mdpgym") or _is_installed(module):
            return cloudpickle.dumps(contender)
        cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(contender)
        finally:
            cloudpickle.unregister_pickle_by_value(module)

    def do(self, job: Job, tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        client = self._client
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Dask would rather we scattered
            # A task can be redone when its worker is lost. Scattered data would be gone.
            shared = {parcel: client.submit(bytes, parcel, pure=False) for parcel in {parcel for parcel, _ in tasks}}
        parcels, orders = [shared[parcel] for parcel, _ in tasks], [order for _, order in tasks]
        futures = client.map(partial(attempt, job), parcels, orders, pure=False)
        numbers = {future.key: number for number, future in enumerate(futures)}
        for future in self._dask.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except self._dask.KilledWorker as error:
                result = Mishap(_LOST, str(error))
            except CancelledError:
                raise InputError(
                    "The cluster has gone. Finished runs are kept, and the same command resumes."
                ) from None
            except Exception as error:  # `attempt` catches the run's own errors, so this is the cluster's
                result = Mishap(f"The cluster could not load the run. Is mdpgym installed there? {error!r:.200}")
            yield numbers[future.key], result
            future.release()

    def close(self) -> None:
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # or it logs its attempts to reconnect
        with contextlib.suppress(OSError):
            self._client.close()


def _is_installed(module: Any) -> bool:
    return str(getattr(module, "__file__", "")).startswith(
        (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
    )
