"""From a run folder to summary.csv, the figures and report.html."""

import base64
import io
import warnings
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from mdpgym.experiments.files import file_name
from mdpgym.experiments.report import figures, words
from mdpgym.experiments.report.standings import CAUSES, Standing, causes_at_work, interval, marked, standings
from mdpgym.experiments.report.sweeps import sweep_figures
from mdpgym.experiments.saved import Saved
from mdpgym.experiments.summary import last_checkpoints, leaderboard, probability_of_improvement
from mdpgym.formats.csv_cells import to_cell
from mdpgym.formats.text import write_atomically
from mdpgym.plots.style import number

_DPI = 130
_MOST_COMPARED = 10
_SEEDS_TO_COMPARE, _ENOUGH_SEEDS = 5, 10


@dataclass(frozen=True)
class _Picture:
    path: str  # within the folder, without a suffix
    png: str  # in base 64


def publish(saved: Saved) -> None:
    """Write `summary.csv`, `figures/` and `report.html` into the folder, from what the folder holds."""
    by_env = standings(saved)
    cells = _summary(saved, by_env).map(lambda cell: to_cell(cell) if isinstance(cell, str) else cell)
    write_atomically(saved.path / "summary.csv", cells.to_csv(index=False, lineterminator="\n").encode())
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mdpgym.experiments.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "number": number,
        "interval": interval,
        "marked": marked,
        "causes": CAUSES,
        "words": words,
    }
    seeds = [standing.row.runs for own in by_env.values() for standing in own]
    page = templates.get_template("report.html").render(
        saved=saved,
        title=saved.path.resolve().name,
        seeds=sorted(set(seeds)),
        few_seeds=any(1 < runs < _ENOUGH_SEEDS for runs in seeds),
        estimated=(saved.table["value_kind"] == "estimate").any(),
        overall=_overall(saved, by_env),
        sweeps=[(title, _save(saved, figure, f"sweep {title}")) for title, figure in sweep_figures(saved)],
        envs=[_section(saved, name, own) for name, own in by_env.items()],
        most_policies=figures.MOST_POLICIES,
    )
    write_atomically(saved.path / "report.html", page.encode())


def _summary(saved: Saved, by_env: dict[str, list[Standing]]) -> pd.DataFrame:
    """The rows of `summarize`, best first, with the diagnostics and the distance from each baseline."""
    rows = []
    for name, own in by_env.items():
        for standing in own:
            parts, baselines = standing.parts, saved.envs[name].baselines
            row = standing.row._asdict()
            row |= {f"gap_{cause}": parts[cause].size if cause in parts else None for cause in CAUSES}
            row["inexact_parts"] = "; ".join(
                f"{cause}: {part.kind}" for cause, part in parts.items() if part.kind != "exact"
            )
            row |= {"exploration": standing.exploration, "critic_error": (standing.critic or {}).get("error")}
            rows.append(row | {f"value_minus_{level}": row["value"] - value for level, value in baselines.items()})
    return pd.DataFrame(rows, columns=None if rows else ["env", "agent"])


def _overall(saved: Saved, by_env: dict[str, list[Standing]]) -> dict[str, Any] | None:
    """None for a single agent on a single environment, where it would only repeat."""
    if sum(map(len, by_env.values())) < 2:
        return None
    leaders, agents = leaderboard(saved.table), list(saved.agents)
    ranked = list(dict.fromkeys([*leaders["agent"], *agents]))
    # Only the best are paired, as the work and the table grow with the square of their number.
    chances = probability_of_improvement(saved.table[saved.table["agent"].isin(ranked[:_MOST_COMPARED])])
    unscored = {name: why for name in by_env if (why := words.why_no_score(saved, name))}
    scored = last_checkpoints(saved.table).dropna(subset="score")
    drawn = figures.overall_figure(saved.table, leaders, agents) if len(leaders) else None
    return {
        "leaders": list(leaders.itertuples()),
        "kinds": {agent: _pooled_kind(scored[scored["agent"] == agent]) for agent in leaders["agent"]},
        "standings": {name: {standing.agent: standing for standing in own} for name, own in by_env.items()},
        "unscored": unscored,
        "unranked": ranked[len(leaders) :] if len(scored) else [],
        "not_optimal": [
            name for name, env in saved.envs.items() if env.optimum_kind != "exact" and name not in unscored
        ],
        "compared": [agent for agent in ranked if agent in set(chances["agent"])],
        "decisive": min(standing.row.runs for own in by_env.values() for standing in own) >= _SEEDS_TO_COMPARE,
        "chances": {(row.agent, row.over): row for row in chances.itertuples()},
        "picture": _save(saved, drawn, "overall"),
    }


def _pooled_kind(scored: pd.DataFrame) -> str:
    """What a score is that pools these runs. Negative scores against a bound err the other way."""
    if (scored["value_kind"] == "estimate").any():
        return "estimate"
    bounded = scored.loc[scored["optimum_kind"] == "upper_bound", "score"]
    return "exact" if bounded.empty else "lower_bound" if (bounded >= 0).all() else "reference"


def _section(saved: Saved, name: str, own: list[Standing]) -> dict[str, Any]:
    env, results = saved.envs[name], saved.table[saved.table["env"] == name]
    curves = figures.learning_figure(results, list(saved.agents), env.baselines) if own else None
    return {
        "name": name,
        "env": env,
        "standings": own,
        "causes": causes_at_work(own),
        "notes": words.notes(saved, name, own),
        "curves": _save(saved, curves, f"curves {name}"),
        "parts": _save(saved, figures.parts_figure(own), f"parts {name}"),
        "policies": _save(saved, figures.policies_figure(env.extras, own), f"policies {name}"),
    }


def _save(saved: Saved, figure: Figure | None, name: str) -> _Picture | None:
    if figure is None:
        return None
    kind, _, subject = name.partition(" ")
    path, png, pdf = f"figures/{kind}{subject and '-' + file_name(subject)}", io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables spell such names in full
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # laid out once for both formats
        figure.savefig(png, format="png", dpi=_DPI)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    write_atomically(saved.path / f"{path}.png", png.getvalue())
    write_atomically(saved.path / f"{path}.pdf", pdf.getvalue())
    return _Picture(path, base64.b64encode(png.getvalue()).decode())
