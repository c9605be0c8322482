"""The `mdpgym` command. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from mdpgym.cli import tag
from mdpgym.cli.analyze import analyze
from mdpgym.cli.listing import list_catalogue
from mdpgym.cli.report import report
from mdpgym.cli.run import compare, run
from mdpgym.cli.solve import solve
from mdpgym.errors import ConvergenceError, InputError, MissingExtraError

_END = 400  # characters kept at each end of a message that quotes very long input

app = typer.Typer(
    help="Solve finite models exactly, and score learning agents against the optimum.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (run, compare, report, solve, analyze, list_catalogue):
    # Given outright, the summary is wrapped rather than cut short.
    app.command(command.__name__.removesuffix("_catalogue"), short_help=command.__doc__)(command)
app.add_typer(tag.app, name="tag")


def main() -> None:
    try:
        app(prog_name="mdpgym")
    except (InputError, MissingExtraError, ConvergenceError, OSError) as error:
        message = " ".join(str(error).splitlines())
        shortened = message if len(message) <= 2 * _END else f"{message[:_END]} ... {message[-_END:]}"
        print(f"mdpgym: {shortened}", file=sys.stderr)
        sys.exit(1)
