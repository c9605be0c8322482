"""A reinforcement-learning test bed with an answer key.

The public names are listed in `__init__.pyi`, and each is loaded on first use.
"""

import importlib.util
from pathlib import Path

import lazy_loader

_solvers = importlib.util.find_spec("solvers")
if _solvers and _solvers.origin and not Path(_solvers.origin).with_name("jit.py").exists():
    raise ImportError(f"{_solvers.origin} hides mdpgym's own `solvers` package. Rename it.")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

importlib.import_module("mdpgym.envs.registration").register_catalogue()
