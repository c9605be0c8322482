import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """Other people's files (ud/, pomdp/), which are not part of the repository."""
    folder = os.environ.get("MDPGYM_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set MDPGYM_TEST_DATA to a folder with ud/ and pomdp/")
    return Path(folder)
