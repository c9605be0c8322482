"""An experiment from start to finish: check, train, save, report."""

import platform
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from mdpgym.errors import InputError
from mdpgym.experiments import folder as run_folder
from mdpgym.experiments.config import Config
from mdpgym.experiments.config_reading import read_config
from mdpgym.experiments.files import plain, readable_name
from mdpgym.experiments.plan import Contender, Problem, contenders_of, problems_of
from mdpgym.experiments.saved import FORMAT_VERSION, Listing, Manifest, Run, Saved, open_results
from mdpgym.experiments.tensorboard_logs import log_run, require_tensorboard
from mdpgym.experiments.training import Mishap, Order, rehearse, train, version_of
from mdpgym.experiments.workers import ClusterWorkers, LocalWorkers, Task
from mdpgym.formats.text import write_atomically
from mdpgym.models.inputs import whole_number

_FAILURES_SHOWN = 10


def run_experiment(
    config: str | PathLike[str] | Mapping[str, Any],
    out: str | PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    overrides: Sequence[str] = (),
) -> Saved:
    """Train each agent on each environment with each seed, score it exactly, and write the report.

    Runs that the folder already holds are not repeated. A run that fails is listed in the result's
    `failures`, and the others finish. The numbers depend on the config alone, not on where they were computed.

    Args:
        config: a YAML file, or a dict of the same form, which may also hold models and agent classes.
        out: the run folder. By default results/NAME, or the next of NAME-2, ... if that has other results.
            Those of them that are still valid are copied.
        jobs: how many processes train at once. By default one for each core.
        cluster: the address of a Dask scheduler to train on instead.
        overrides: such as "steps=1e5".
    """
    checked, source = read_config(config, overrides)
    if checked.tensorboard:
        require_tensorboard()
    contenders = contenders_of(checked, source)
    with closing(_workers(checked, contenders, jobs, cluster)) as workers:
        experiment = _Experiment(checked, problems_of(checked, source), contenders, workers)
        if out is not None:
            run_folder.refuse_conflict(Path(out), experiment.manifest)  # before waiting for the workers to start
        experiment.refuse_impossible_pairings()
        name = readable_name(next(iter(experiment.problems)) if isinstance(config, Mapping) else Path(config).stem)
        wanted = Path("results", name or "experiment") if out is None else Path(out)
        with run_folder.claim(wanted, experiment.manifest, or_next=out is None) as (folder, passed):
            try:
                experiment.train(folder, passed)
            except KeyboardInterrupt:
                _say(f"Stopped. The finished runs are in {folder}, and the same command resumes.")
                raise
            workers.close()
            return _finish(folder)


def _workers(
    config: Config, contenders: Mapping[str, Contender], jobs: int | None, cluster: str | None
) -> LocalWorkers | ClusterWorkers:
    if cluster is not None:
        if jobs is not None:
            raise InputError("The cluster's workers set how many runs go at once. Give --jobs or --cluster, not both.")
        return ClusterWorkers(cluster)
    count = joblib.cpu_count() if jobs is None else whole_number("--jobs", jobs)
    networks = any(contender.needs_torch for contender in contenders.values())
    return LocalWorkers(min(count, config.n_runs), ["mdpgym.agents.sb3_agent"] * networks)


@dataclass
class _Experiment:
    config: Config
    problems: Mapping[str, Problem]
    contenders: Mapping[str, Contender]
    workers: LocalWorkers | ClusterWorkers

    def __post_init__(self) -> None:
        self._pickled = {name: self.workers.pickled(contender) for name, contender in self.contenders.items()}
        networks = any(contender.needs_torch for contender in self.contenders.values())
        decisive = (*run_folder.DECISIVE, *run_folder.DECISIVE_FOR_NETWORKS * networks)
        self._versions = {package: version_of(package) for package in decisive}

    def _task(self, run: Run) -> Task:
        return self.problems[run.env].parcel, Order(self._pickled[run.agent], run.seed, self._versions)

    @cached_property
    def manifest(self) -> Manifest:
        others = {"scipy": version_of("scipy"), "numba": version_of("numba"), "python": platform.python_version()}
        return Manifest(
            format_version=FORMAT_VERSION,
            versions=self._versions | others,
            seeds=self.config.seeds,
            envs={name: _listing(problem) for name, problem in self.problems.items()},
            agents={name: _listing(contender) for name, contender in self.contenders.items()},
        )

    def refuse_impossible_pairings(self) -> None:
        """Build each built-in agent on each environment. Workers do it, as they need torch anyway."""
        built_in = [name for name, contender in self.contenders.items() if isinstance(contender.algorithm, str)]
        pairs = [Run(env, agent, 0) for env in self.problems for agent in built_in]
        results = dict(self.workers.do(rehearse, [self._task(pair) for pair in pairs]))
        for number, (env, agent, _) in enumerate(pairs):
            if isinstance(result := results[number], Mishap):
                raise InputError(f"{self.contenders[agent].place}{agent} on {env}: {result.message}")

    def _prepare(self, folder: Path, passed: Mapping[Path, str]) -> tuple[list[Run], list[Run]]:
        """The finished runs and the rest, after taking what is still valid from the folders `passed` over."""
        if passed:
            latest = list(passed)[-1]
            _say(f"{latest} {passed[latest]}. It is left as it is.")
        finished, runs = run_folder.prepare(folder, self.manifest, self.config.text(), self.problems)
        for donor in reversed(list(passed)):
            if copied := run_folder.copy_valid_runs(donor, folder, self.manifest, runs):
                _say(f"Copied from {donor}: {len(copied):,} of the runs, which the change does not affect.")
                finished, runs = [*finished, *copied], [run for run in runs if run not in copied]
        return finished, runs

    def train(self, folder: Path, passed: Mapping[Path, str]) -> None:
        finished, runs = self._prepare(folder, passed)
        total = self.config.n_runs
        _say(f"{total:,} runs in {folder}" + (f", of which {len(finished):,} are done" if finished else ""))
        for run in finished:
            self._log(folder, run)
        # The long runs go first, so that no worker is left with one while the others idle.
        runs.sort(key=lambda run: not self.contenders[run.agent].needs_torch)
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            bar = progress.add_task("Training", total=total, completed=len(finished))
            for number, result in self.workers.do(train, [self._task(run) for run in runs]):
                if isinstance(result, Mishap):
                    text = f"{result.message}\n\n{result.details}"
                    write_atomically(runs[number].failure_path(folder), text.encode(errors="backslashreplace"))
                else:
                    write_atomically(runs[number].path(folder), result)
                    self._log(folder, runs[number])
                progress.advance(bar)

    def _log(self, folder: Path, run: Run) -> None:
        if self.config.tensorboard:
            log_run(folder, run)


def _listing(entry: Problem | Contender) -> Listing:
    return Listing(group=entry.group, swept=plain(entry.swept), identity=entry.identity())


def _finish(folder: Path) -> Saved:
    saved = open_results(folder)
    run_folder.write_results_csv(saved)
    _report(saved)
    for env, agent, seed, error in saved.failures[:_FAILURES_SHOWN]:
        _say(f"Failed: {agent} on {env}, seed {seed}: {error}")
    if saved.failures:
        example = Run(*saved.failures[0][:3]).failure_path(folder)
        _say(f"{len(saved.failures):,} of the runs failed; the same command tries them again. Details: {example}")
    _say(f"Report: {folder / 'report.html'}")
    return saved


def _report(saved: Saved) -> None:
    from mdpgym.experiments.report.publishing import publish
    from mdpgym.experiments.report.terminal import print_summary

    publish(saved)
    print_summary(saved)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
