"""The report's sentences: what a problem asks, and why each blank figure is blank."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from mdpgym.experiments.extras import MOST_STATES_DRAWN
from mdpgym.experiments.report.standings import Standing
from mdpgym.experiments.saved import Saved
from mdpgym.plots.style import number

OPTIMUM_NAMES = {"exact": "optimum", "upper_bound": "upper bound on the optimum", "reference": "reference"}
_OPTIMUM_MEANS = {
    "exact": "The best that any policy can earn is {}.",
    "upper_bound": "No policy can earn more than {}. That is an upper bound: true gaps may be smaller than those "
    "shown, true scores higher, and more runs solved.",
    "reference": "The reference is {}. It is a strong policy's value, not an optimum, so an agent may beat it and "
    "show a negative gap.",
}
_MOST_NAMES = 4


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    shown = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES} more"] if len(names) > _MOST_NAMES + 1 else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def problem(saved: Saved, name: str) -> str:
    env = saved.envs[name]
    extras, sentences = env.extras, [f"The aim is to maximise the {env.objective}."]
    if extras:
        sentences[0] = sentences[0].replace("the ", "the expected ", 1)
        states = count(extras["states"], "state") + " (counting what the agent is shown)" * extras["hidden"]
        sentences.append(f"The model has {states} and {count(extras['actions'], 'action')}.")
    sentences.append(_OPTIMUM_MEANS[env.optimum_kind].format(number(env.optimum, 1e9 * env.optimum_error)))
    sentences.append(f"Acting uniformly at random earns {number(env.uniform) or 'no defined value'}.")
    for baseline, value in env.baselines.items():
        beyond = env.optimum_kind != "reference" and value > env.optimum + env.optimum_error
        sentences.append(
            f"The baseline {baseline} earns {number(value)}{', as it sees more than the agents' * beyond}."
        )
    if extras.get("hidden"):
        sentences.append("The agents do not see the whole state, and the optimum may remember all that it has seen.")
    if extras.get("lacks_clock"):
        sentences.append("The optimum may look at the time left, which the agents do not see.")
    return " ".join(sentences)


def _result_notes(saved: Saved, name: str, standings: list[Standing]) -> list[str]:
    """Why the leaderboard and the curves of one environment have blanks, marks or infinities."""
    env, table = saved.envs[name], saved.table[saved.table["env"] == name]
    notes = _by_sentence(standings, _row_notes)
    if absent := [agent for agent in saved.agents if agent not in {standing.agent for standing in standings}]:
        notes.append(f"No run of {listed(absent)} has finished here.")
    if not standings:
        return notes
    if why := why_no_score(saved, name):
        notes.append(f"There is no score, because {why}.")
    if table["regret"].isna().any():
        notes.append(f"Regret is blank where it is undefined: {_why_no_regret(env.extras)}.")
    if (table[["value", "behaviour_value"]] == -math.inf).any(axis=None):
        notes.append(f"A value of {number(-math.inf)} means that the policy may never finish, and keeps losing reward.")
    undefined = table[table["value"].isna() | table["behaviour_value"].isna()]
    for agent, rows in undefined.groupby("agent", sort=False):
        reason = next(filter(None, rows["note"].fillna("")), "")
        notes.append(f"{agent}: A value is undefined at {count(len(rows), 'checkpoint')}, and left out. {reason}")
    return notes


def settings(saved: Saved, agent: str) -> str:
    """The parameters that the agent's runs really had, defaults included."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for run in saved.runs:
        if run.agent == agent:
            for key, value in {"discount": run.discount, **run.params}.items():
                values["discount" if key == "gamma" else key][str(value)] = None
    return ", ".join(f"{key}={' or '.join(seen)}" for key, seen in values.items())


def notes(saved: Saved, name: str, standings: list[Standing]) -> dict[str, list[str]]:
    """What explains each section of one environment, and why anything is missing from it."""
    notes = {
        "results": _result_notes(saved, name, standings),
        "parts": _by_sentence(standings, _part_notes),
        "losses": _by_sentence(standings, _loss_notes),
    }
    extras = saved.envs[name].extras
    if extras and "optimal_actions" not in extras:
        notes["losses"].append(
            f"The policies are not drawn, as the model is too large (the limit is {MOST_STATES_DRAWN:,} states)."
        )
    return notes


def why_no_score(saved: Saved, name: str) -> str:
    """The reason, or "" if the environment has a score."""
    env, table = saved.envs[name], saved.table[saved.table["env"] == name]
    if table["score"].notna().any():
        return ""
    if table["value"].isna().all():
        return "no run has a value"
    if math.isinf(env.optimum):
        return "the optimum is infinite"
    if not math.isfinite(env.uniform):
        return f"the uniform policy's value is {number(env.uniform) or 'undefined'}"
    return f"the uniform policy is already as good as the {OPTIMUM_NAMES[env.optimum_kind]}"


def _why_no_regret(extras: dict) -> str:
    if not extras:
        return "this environment has no table of states"
    if extras["hidden"]:
        return "the state is hidden, so no single action can be charged with a loss"
    if not extras["has_regret"]:
        return "the best long-run reward differs from state to state"
    return "the agent did not play through the environment that it was given, so its actions were not counted"


def _row_notes(standing: Standing) -> Iterator[str]:
    row = standing.row
    if row.runs - row.undefined == 1:
        yield "One run gives no interval: another seed may do quite differently."
    if row.undefined:
        yield f"The last policy has no defined value in {row.undefined} of {count(row.runs, 'run')}."
    if row.value_kind == "estimate":
        yield f"≈ marks an estimate from sampled episodes. In each run it is within ±{number(row.value_error)} (95%)."
    if math.isnan(row.steps_to_solve):
        yield "Steps to solve is blank, as fewer than half of the runs end solved."


def _part_notes(standing: Standing) -> Iterator[str]:
    if standing.typical_run is None:
        yield "There is nothing to split, as no run has a defined value."
        return
    for cause, part in standing.parts.items():
        if cause == "unexplained":
            yield f"The gap is not wholly attributed. {part.reason}"
        elif cause != "learning" and standing.text(part.size) != "0":
            yield part.reason
    if math.isnan(standing.exploration):
        yield "The cost of exploring is blank, as a value of the exploring policy is undefined."
    if standing.exploration < 0 and standing.text(standing.exploration) != "0":
        yield "The cost of exploring is negative: the policy that explores does better than the greedy one."
    if standing.critic is None:
        yield f"The critic is not judged. {standing.typical_run.extras['notes'].get('critic', '')}"


def _loss_notes(standing: Standing) -> Iterator[str]:
    if standing.typical_run is None:
        yield "There is no map, as no run has a defined value."
        return
    extras = standing.typical_run.extras
    if "worst" not in extras:
        yield f"There is no map. {extras['notes']['losses']}"
        return
    if extras["endless"] > 0 and standing.text(extras["lost_in_all"]) != "0":
        yield f"The policy never finishes with probability {number(extras['endless'])}."
    if standing.text(extras["unavoidable"]) != "0":
        yield (
            f"Losses are counted against an agent that sees the state, so they exceed the gap by "
            f"{standing.text(extras['unavoidable'])}, which no policy can avoid."
        )


def _by_sentence(standings: list[Standing], sentences_of: Callable[[Standing], Iterator[str]]) -> list[str]:
    """Each sentence once, after the names of the agents that it is about, unless it is about all of them."""
    about = defaultdict(list)
    for standing in standings:
        for sentence in sentences_of(standing):
            about[sentence].append(standing.agent)
    return [text if len(names) == len(standings) else f"{listed(names)}: {text}" for text, names in about.items()]
