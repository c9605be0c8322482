import runpy
from pathlib import Path

import gymnasium
import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "catalogue.md").read_text(encoding="utf-8")


def test_every_id_has_its_section_and_picture():
    for name in gymnasium.registry:
        if name.startswith("mdpgym/"):
            assert f"### {name}\n" in PAGE
            assert (ROOT / "docs" / "catalogue" / f"{name.removeprefix('mdpgym/')}.png").is_file()


@pytest.mark.slow
def test_the_page_is_up_to_date():
    assert runpy.run_path(str(ROOT / "scripts" / "catalogue_page.py"))["page"]() == PAGE, (
        "Run scripts/catalogue_page.py."
    )
