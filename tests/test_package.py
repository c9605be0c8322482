"""mdpgym as a stranger gets it."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, cwd, **variables):
    return subprocess.run(list(map(str, command)), cwd=cwd, env=os.environ | variables, capture_output=True, text=True)


def test_importing_loads_nothing_heavy(tmp_path):
    heavy = {"numba", "scipy", "torch", "pandas", "matplotlib"}
    code = f"import sys, mdpgym.cli.app; print(sorted({heavy} & set(sys.modules)))"
    assert run(sys.executable, "-c", code, cwd=tmp_path).stdout.strip() == "[]"


def test_a_users_own_solvers_module_is_named(tmp_path):
    (tmp_path / "solvers.py").touch()
    assert "solvers.py hides mdpgym's own" in run(sys.executable, "-c", "import mdpgym", cwd=tmp_path).stderr


def test_kernels_compile_where_no_cache_can_be_written():
    from solvers.jit import kernel

    names = {}
    exec("def double(x):\n    return 2 * x", names)  # it has no file, so Numba finds no place for a cache
    assert kernel(names["double"])(21) == 42


@pytest.mark.slow
def test_the_wheel_works_alone_without_torch(tmp_path):
    def must(*command):
        result = run(*command, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    must(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", "dist", ROOT)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    assert {"mdpgym/py.typed", "mdpgym/__init__.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    must(sys.executable, "-m", "venv", "venv")
    scripts = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    must(scripts / "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", wheel)

    command = scripts / "mdpgym"
    assert json.loads(must(command, "solve", "Taxi-v4", "--json"))["start_value"] == pytest.approx(7.93)
    must(command, "compare", "mdpgym/Economy-v0", "--agents", "q-learning", "--out", "out")
    assert (tmp_path / "out" / "report.html").exists()
    assert "bald" in must(command, "tag", "text", "The present King of France is bald")
    refused = run(command, "compare", "mdpgym/Economy-v0", "--agents", "ppo", cwd=tmp_path)
    assert refused.returncode != 0
    assert "pip install stable-baselines3" in refused.stderr
    assert "Traceback" not in refused.stderr
