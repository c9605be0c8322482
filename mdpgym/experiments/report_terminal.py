"""The summary table in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mdpgym.experiments.report_standings import Standing, standings
from mdpgym.experiments.report_words import OPTIMUM_NAMES, why_no_score
from mdpgym.experiments.saved import Saved
from mdpgym.plots.style import number


def print_summary(saved: Saved, console: Console | None = None) -> None:
    """One table for each environment, best agent first. Names are `Text`, so that none is read as markup."""
    console = console or Console(highlight=False)
    for name, own in standings(saved).items():
        if not own:
            continue
        env = saved.envs[name]
        levels = {OPTIMUM_NAMES[env.optimum_kind]: env.optimum, "uniform policy": env.uniform, **env.baselines}
        figures = ", ".join(f"{level} {own[0].text(value) or 'undefined'}" for level, value in levels.items())
        console.print(Text.assemble("\n", (name, "bold"), f": {env.objective}\n{figures}"))
        console.print(_table(own))
        if why := why_no_score(saved, name):
            console.print(Text(f"There is no score, because {why}.", style="dim"))
    if len(saved.table):
        console.print(Text("\nInterquartile means over seeds, for the greedy policy at the end.", style="dim"))


def _table(own: list[Standing]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("agent", overflow="fold")
    for heading in ("value", "95% interval", "gap", "score", "solved", "at step"):
        table.add_column(heading, justify="right", overflow="fold", no_wrap=heading != "95% interval")
    table.add_column("main cause")
    for standing in own:
        row, (value, spread) = standing.row, standing.cell("value")
        cells = [standing.agent, value or "undefined", spread, standing.cell("gap")[0], standing.cell("score")[0]]
        cells += [f"{row.solved}/{row.runs}", number(row.steps_to_solve), standing.main_cause]
        table.add_row(*map(Text, cells))
    return table
