"""`mdpgym report`."""

from pathlib import Path
from typing import Annotated

import typer


def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `mdpgym run` wrote.")]) -> None:
    """Rebuild the summary, the figures and report.html from the runs that a folder holds."""
    from mdpgym.experiments.report.publishing import publish
    from mdpgym.experiments.report.terminal import print_summary
    from mdpgym.experiments.saved import open_results

    saved = open_results(folder)
    publish(saved)
    print_summary(saved)
    if saved.failures or saved.missing:
        typer.echo(f"Left out: {len(saved.failures):,} failed and {saved.missing:,} unfinished runs.")
    typer.echo(f"Report: {saved.path / 'report.html'}")
