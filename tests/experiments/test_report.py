import csv
import io
import pickle
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from typer.testing import CliRunner

import mdpgym
from mdpgym.cli.app import app
from mdpgym.experiments.report.standings import standings
from mdpgym.experiments.report.sweeps import sweep_figures
from mdpgym.experiments.report.terminal import print_summary

NAMES = ["<b>=x", r"=$\frac$/../[red]", "_under"]


class Stuck:
    """Always plays action 0, and fails with the given seeds."""

    def __init__(self, env, *, seed, discount, failing=()):
        self.env, self.fails = env, seed in failing
        env.reset(seed=seed)

    def learn(self, steps):
        if self.fails:
            raise RuntimeError("<i>broken</i>")
        for _ in range(steps):
            if any(self.env.step(0)[2:4]):
                self.env.reset()

    def policy(self, observations, *, greedy):
        return np.eye(self.env.action_space.n)[np.zeros(len(observations), dtype=int)]


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.links, self.pieces = set(), [], []
        self.feed((folder / "report.html").read_text(encoding="utf-8"))
        self.text = " ".join("".join(self.pieces).split()).replace("\N{MINUS SIGN}", "-")

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.pieces.append(" " if tag in ("td", "th", "small") else "")

    def handle_data(self, data):
        self.pieces.append(data)


def run(folder, **config):
    return mdpgym.run_experiment({"steps": 200, "seeds": 2, "checkpoints": 2} | config, folder, jobs=1)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    agents = [{"algo": "q-learning", "name": name} for name in NAMES[:2]]
    agents += [{"algo": Stuck, "name": NAMES[2], "params": {"failing": [1, 2, 3, 4]}}]
    folder = tmp_path_factory.mktemp("lake") / "run"
    return run(folder, envs=[{"id": "FrozenLake-v1", "name": "../<i>lake"}], agents=agents, seeds=5, steps=30_000)


def test_the_page_is_self_contained_and_names_stay_text(lake):
    page = Page(lake.path)
    assert not page.tags & {"b", "i", "script", "link"}
    assert all(link.startswith(("#", "data:image/png")) for link in page.links)
    for text in [*NAMES, "../<i>lake", "<i>broken</i>", "4 runs failed", "sum of 100 rewards", "gymnasium 1."]:
        assert text in page.text
    assert "A perfect learner with discount 0.99 and no clock earns 0.740165." in page.text
    assert "_under: One run gives no interval" in page.text


def test_each_figure_is_saved_twice_under_a_safe_name(lake):
    files = sorted(path.name for path in (lake.path / "figures").iterdir())
    assert [re.fullmatch(r"([a-z]+)[A-Za-z0-9-]*\.(pdf|png)", name).groups() for name in files] == [
        (kind, suffix) for kind in ("curves", "overall", "parts", "policies") for suffix in ("pdf", "png")
    ]
    assert all((lake.path / "figures" / name).read_bytes()[:4] in (b"%PDF", b"\x89PNG") for name in files)


def test_the_summarys_parts_add_up_and_its_names_are_no_formulas(lake):
    summary = pd.read_csv(lake.path / "summary.csv")
    assert summary.filter(regex="gap_(?!low|high)").sum(axis=1).tolist() == pytest.approx(summary["gap"].tolist())
    assert summary["gap_discount"].tolist() == pytest.approx([0.004025] * 3, abs=1e-6)
    with (lake.path / "summary.csv").open(encoding="utf-8") as file:
        assert {row["agent"] for row in csv.DictReader(file)} == {NAMES[0], f"'{NAMES[1]}", NAMES[2]}


@pytest.mark.parametrize("width", [80, 140])
def test_the_terminal_table(lake, width):
    console = Console(file=io.StringIO(), width=width)
    print_summary(lake, console)
    text = console.file.getvalue()
    assert "optimum 0.7442, uniform policy 0.01394" in text and NAMES[1] in text
    assert re.search(r"_under +0 +0\.7442 +\S+ +0 of 1 +learning\s+error", text)
    assert ("95% interval" in text) == (width == 140)


def test_the_command_needs_only_the_folder_and_unpickles_nothing(lake, tmp_path, monkeypatch):
    copy = shutil.copytree(lake.path, tmp_path / "run", ignore=shutil.ignore_patterns("report.html", "figures"))
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    result = CliRunner().invoke(app, ["report", str(copy)], catch_exceptions=False)
    assert "4 failed" in result.output
    assert (copy / "report.html").read_bytes() == (lake.path / "report.html").read_bytes()


def test_a_folder_with_no_finished_run(lake, tmp_path):
    copy = shutil.copytree(lake.path, tmp_path / "run", ignore=shutil.ignore_patterns("runs"))
    assert CliRunner().invoke(app, ["report", str(copy)], catch_exceptions=False).exit_code == 0
    assert "15 runs did not finish" in Page(copy).text


def test_against_an_upper_bound_figures_are_marked_and_no_cause_is_claimed(lake):
    standing = standings(lake)["../<i>lake"][-1]
    row = standing.row._replace(optimum_kind="upper_bound", gap=2.0, score=0.25)
    run = SimpleNamespace(columns={"value": [0]}, extras={"parts": {"memory": [2.0, "upper_bound", ""]}})
    bounded = replace(standing, row=row, ranked=[run])
    assert (bounded.cell("gap")[0], bounded.cell("score")[0], bounded.main_cause) == ("≤ 2", "≥ 0.25", "")
    assert replace(bounded, row=row._replace(score=-0.25)).cell("score")[0].startswith("≤")
    assert replace(bounded, row=row._replace(value_kind="estimate")).cell("gap")[0] == "≈ 2"


AWKWARD = {
    "undefined": (
        mdpgym.MDP([[[0, 1], [0, 0]], [[1, 0], [0, 0]]], [[1, 5], [-1, 5]], may_stop=True, initial=0),
        ["has no limit", "nothing to split", "no run has a value"],
    ),
    "circling": (
        mdpgym.MDP([[[1], [0]]], [[0, 1]], may_stop=True, actions=["wait", "go"]),
        ["wait, for ever: never finishes go ∞ 1", "with probability 1", "already as good as the optimum"],
    ),
    "losing": (mdpgym.MDP([[[1], [0]]], [[-1, -5]], may_stop=True), ["A value of -∞ means", "-∞ ∞ -∞ 0 of 1"]),
    "boundless": (mdpgym.MDP([[[0], [1]]], [[1, 1]], may_stop=True), ["no score, because the optimum is infinite"]),
    "two gains": (
        mdpgym.MDP([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[2, 0], [1, 1]], average=True),
        ["differs from state to state", "optimal wherever it goes"],
    ),
}


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] * (case != "undefined")) for case in AWKWARD]
)
def test_every_blank_is_explained(case, tmp_path):
    model, phrases = AWKWARD[case]
    text = Page(run(tmp_path / "run", envs=[model], agents=[Stuck], seeds=1).path).text
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert not re.search(r"\b(nan|inf|None)\b", text.partition("Set-up agent")[0])


@pytest.mark.slow
def test_sweeps_are_drawn_against_the_swept_value(tmp_path):
    envs = [{"id": "mdpgym/DeepSea-v0", "sweep": {"size": [5, 2]}}]
    saved = run(tmp_path / "run", envs=envs, agents=[{"algo": "q-learning", "sweep": {"epsilon": [0.01, 1]}}])
    figures = dict(sweep_figures(saved))
    assert list(figures) == ["mdpgym/DeepSea-v0 by size", "q-learning by epsilon"]
    summary = mdpgym.summarize(saved.table)
    line = figures["mdpgym/DeepSea-v0 by size"].axes[0].lines[0]
    assert line.get_xdata().tolist() == [2, 5]
    assert line.get_ydata().tolist() == summary[summary["agent"] == line.get_label()]["score"].tolist()[::-1]
    assert figures["q-learning by epsilon"].axes[0].get_xscale() == "log"


@pytest.mark.slow
def test_tagging_shows_the_distance_from_viterbi(tmp_path):
    saved = run(tmp_path / "run", envs=["mdpgym/Tagging-v0"], agents=["q-learning"])
    row, viterbi = pd.read_csv(saved.path / "summary.csv").iloc[0], saved.envs["mdpgym/Tagging-v0"].baselines["Viterbi"]
    assert row["value_minus_Viterbi"] == pytest.approx(row["value"] - viterbi)
    assert "value - Viterbi" in Page(saved.path).text


@pytest.mark.slow
def test_hidden_state_is_labelled(tmp_path):
    text = Page(run(tmp_path / "run", envs=["mdpgym/Tiger-v0"], agents=["q-learning"], steps=5_000).path).text
    for phrase in ["missing memory", "the state is hidden", "which no policy can avoid", "do not see the whole state"]:
        assert phrase in text
