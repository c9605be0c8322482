"""The short cuts that large files take change nothing else."""

import gc

import gymnasium
import pytest

import mdpgym
from mdpgym.formats.typed_values import Numbers


@pytest.mark.parametrize("running", [True, False])
def test_the_collector_is_left_as_it_was_even_after_an_error(tmp_path, running):
    (tmp_path / "bad.json").write_text("{")
    if not running:
        gc.disable()
    try:
        with pytest.raises(mdpgym.InputError, match="not valid JSON"):
            mdpgym.load(tmp_path / "bad.json")
        assert gc.isenabled() == running
    finally:
        gc.enable()


@pytest.mark.parametrize(("other", "value"), [("0.125", 1.25), ("12.5", 1.25), ("2.5e-07", 1.25), ("0,5", 1250)])
def test_printed_numbers_settle_the_decimal_mark(other, value):
    assert Numbers(["7", "12.345", other], None)("1.250", "the reward") == value


def test_whole_numbers_leave_the_decimal_mark_open():
    with pytest.raises(mdpgym.InputError, match="could be"):
        Numbers(["7", "-120", "1e-05", "12.345"], None)("1.250", "the reward")


def test_too_much_yaml_is_refused_before_it_is_written(tmp_path, monkeypatch):
    monkeypatch.delattr("mdpgym.formats.yaml_text.dump_yaml")
    with pytest.raises(mdpgym.InputError, match="would pass the limit"):
        mdpgym.save(mdpgym.model_of(gymnasium.make("mdpgym/Garnet-v0", size=4_000)), tmp_path / "large.yaml")
    assert not list(tmp_path.iterdir())


def test_a_pomdp_of_two_even_tables_is_refused_before_they_are_written_out(tmp_path, monkeypatch):
    monkeypatch.delattr("mdpgym.formats.pomdp_tables.Table.nonzero")
    path = tmp_path / "large.pomdp"
    path.write_text("discount: 0.9\nstates: 2000\nactions: 2\nobservations: 2000\nT: * uniform\nO: * uniform\n")
    with pytest.raises(mdpgym.InputError, match="16,000,000,000 transitions"):
        mdpgym.load(path)
