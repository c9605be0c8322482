"""The `mdpgym` command. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from mdpgym.errors import InputError, MissingExtraError
from solvers.errors import ConvergenceError

app = typer.Typer(
    help="Solve finite models exactly, and score learning agents against the optimum.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app(prog_name="mdpgym")
    except (InputError, MissingExtraError, ConvergenceError, OSError) as error:
        print(f"mdpgym: {error}", file=sys.stderr)
        sys.exit(1)
