"""Write docs/catalogue.md and its pictures from the registry: `python scripts/catalogue_page.py`."""

import io
import itertools
import math
from pathlib import Path
from typing import Any

import gymnasium
from PIL import Image

import mdpgym
from mdpgym.cli.listing import description_of, parameters_of
from mdpgym.exact.hardness import hardness
from mdpgym.plots.style import new_figure
from mdpgym.problems.catalogue import SECTIONS, WITHOUT_MODEL
from mdpgym.scoring.evaluation import scorer_for

DOCS = Path(__file__).parents[1] / "docs"
INTRODUCTION = """\
# The catalogue

<!-- Written by scripts/catalogue_page.py. Change the problems' docstrings, and run that. -->

Every id works with `gymnasium.make`, on the command line and in configs. Its parameters are keywords, and a model also
takes `discount`, `horizon`, `average` and the options in [Environments](environments.md). An id's default model never
changes. A time limit only truncates episodes; raise it with `max_episode_steps=` when you raise a size.

```python
import gymnasium
import mdpgym

env = gymnasium.make("mdpgym/DeepSea-v0", size=20)
print(mdpgym.solve(mdpgym.model_of(env)).start_value)
```

| figure | meaning |
| --- | --- |
| optimum | the best return from the start, with any memory |
| uniform | the return of picking actions at random |
| diameter | the longest of the least expected times from one state to another, restarting where the process stops |
| action gap | the smallest loss, over all states, of the best wrong action: what a learner must resolve |
| value span | the highest optimal value less the lowest; for the average reward, that of the bias |

The last three are for the model with its state in view. Pictures show the optimal values (the bias, for the average
reward) and all optimal actions, also with the state in view; a chain's shows its transitions.
"""
COLUMNS = ("states", "actions", "optimum", "uniform", "diameter", "action gap", "value span")


def short(name: str) -> str:
    return name.removeprefix("mdpgym/")


def figure(value: float, digits: int = 3) -> str:
    return "-" if math.isnan(value) else f"{float(f'{round(value, 9) + 0.0:.{digits}g}'):,g}".replace("inf", "∞")


def row(cells: Any) -> str:
    return f"| {' | '.join(cells)} |"


def table(header: Any, rows: Any) -> str:
    return "\n".join([row(header), row(["---"] * len(header)), *map(row, rows)])


def hidden_process(env: Any) -> mdpgym.MDP:
    model = mdpgym.model_of(env)
    return model.mdp if isinstance(model, mdpgym.POMDP) else model


def measure(env: Any) -> tuple[list[str], str]:
    """The cells under `COLUMNS`, and a sentence on the objective."""
    scorer = scorer_for(env)
    bound = {"exact": "", "upper_bound": "at most ", "reference": "reference: "}[scorer.optimum_kind]
    returns = [bound + figure(scorer.optimum, 6), figure(scorer.uniform, 4)]
    if env.spec.id in WITHOUT_MODEL:
        return ["-", str(env.action_space.n), *returns, "-", "-", "-"], f"Objective: {scorer.objective}."
    view, facts = env.unwrapped.blueprint.view, hardness(hidden_process(env))
    states = f"{facts.n_states:,}" + (f", seen as {view.n_observations}" if view.hides_state else "")
    diameter = ("" if facts.diameter_kind == "exact" else "at least ") + figure(facts.diameter)
    cells = [states, str(facts.n_actions), *returns, diameter, figure(facts.smallest_gap, 2), figure(facts.value_span)]
    return cells, f"Objective: {scorer.objective}. Time limit: {env.spec.max_episode_steps:,} steps."


def draw(env: Any) -> bytes:
    if env.spec.id in WITHOUT_MODEL:
        sheet, ((ax,),) = new_figure(1, 1, 8, 0.6)
        shown = gymnasium.make(env.spec.id, render_mode="ansi")
        for seed in itertools.count():
            info = shown.reset(seed=seed)[1]
            if 6 <= len(shown.render().split()) <= 9:
                break
        for _ in range(4):
            info = shown.step(int(info["action_mask"].argmax()))[4]
        ax.text(0, 0.5, shown.render().strip(), family="monospace", size=12, va="center")
        ax.set_axis_off()
    elif (mdp := hidden_process(env)).n_actions == 1:
        sheet, ((ax,),) = new_figure(1, 1, 5, 4.5)
        mdpgym.plot_diagram(mdp.chain([0] * mdp.n_states), ax=ax)
    else:
        sheet, ((left, right),) = new_figure(1, 2, 9, 3.2)
        solution = mdpgym.solve(mdp)
        values, label = (solution.bias, "bias") if mdp.average else (solution.values, "value")
        mdpgym.plot_values(mdp, values, left, label=label)
        mdpgym.plot_policy(mdp, solution.optimal_actions, right)
    sheet.savefig(full := io.BytesIO(), dpi=85, bbox_inches="tight")
    Image.open(full).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        small := io.BytesIO(), "png", optimize=True
    )
    return small.getvalue()


def page() -> str:
    sections = {title: [entry.id for entry in entries] for title, entries in SECTIONS.items()}
    overview, parts = [], []
    for title, names in (sections | {"Language": list(WITHOUT_MODEL)}).items():
        parts.append(f"## {title}")
        for name in names:
            cells, objective = measure(gymnasium.make(name))
            overview.append([f"[{short(name)}](#{name.replace('/', '').lower()})", *cells])
            parameters = ", ".join(f"`{parameter}`" for parameter in parameters_of(name)) or "none"
            parts += [f"### {name}", description_of(name).partition("\n\nArgs:")[0], table(COLUMNS, [cells])]
            parts += [f"{objective} Parameters: {parameters}.", f"![{short(name)}](catalogue/{short(name)}.png)"]
    return "\n\n".join([INTRODUCTION.rstrip(), table(["id", *COLUMNS], overview), *parts]) + "\n"


if __name__ == "__main__":
    (DOCS / "catalogue.md").write_text(page(), encoding="utf-8")
    (DOCS / "catalogue").mkdir(exist_ok=True)
    for name in filter(lambda name: name.startswith("mdpgym/"), gymnasium.registry):
        (DOCS / "catalogue" / f"{short(name)}.png").write_bytes(draw(gymnasium.make(name)))
