"""The summary table in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mdpgym.experiments.report.standings import CAUSES, Standing, standings
from mdpgym.experiments.report.words import OPTIMUM_NAMES, why_no_score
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
        for table in (_table(own, True), _table(own, False), _table(own, False, space="\n")):  # ever narrower
            if console.measure(table, options=console.options.update_width(1_000)).maximum <= console.width:
                break
        console.print(table)
        if why := why_no_score(saved, name):
            console.print(Text(f"There is no score, because {why}.", style="dim"))
    if len(saved.table):
        console.print(Text("\nInterquartile means over seeds, for the greedy policy at the end.", style="dim"))


def _table(own: list[Standing], with_intervals: bool, space: str = " ") -> Table:
    """In the words of the report. Columns that would be empty are left out."""
    columns = {
        "agent": [standing.agent for standing in own],
        "value": [standing.cell("value")[0] or "undefined" for standing in own],
        "95% interval": [standing.cell("value")[1] * with_intervals for standing in own],
        "gap": [standing.cell("gap")[0] for standing in own],
        "score": [standing.cell("score")[0] for standing in own],
        "runs\nsolved": [f"{standing.row.runs_solved} of {standing.row.runs}" for standing in own],
        "steps\nto solve": [number(standing.row.steps_to_solve) for standing in own],
        "main cause": [CAUSES.get(standing.main_cause, "").replace(" ", space) for standing in own],
    }
    columns = {heading: cells for heading, cells in columns.items() if any(cells)}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in columns:
        is_text = heading in ("agent", "main cause")
        table.add_column(heading, justify="left" if is_text else "right", overflow="fold", no_wrap=heading != "agent")
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*map(Text, cells))
    return table
