"""The transition diagram of a small chain or MDP. Points of the plane are complex numbers, in inches."""

import math
import textwrap
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch, Patch
from matplotlib.path import Path

from mdpgym.errors import InputError
from mdpgym.models.chain import MarkovChain
from mdpgym.models.mdp import MDP
from mdpgym.plots.style import FAINT, INK, MUTED, PALETTE, literal, number, own_axes

MAX_STATES, MAX_ARROWS = 20, 200
_RADIUS = 0.45
_ALONG = np.linspace(0, 1, 200)
_LABEL_PLACES = (100, 85, 115, 70, 130, 55, 145, 40, 160)
_LABEL_SIZE = (0.42, 0.19)


@dataclass(frozen=True)
class _Arrow:
    source: int
    target: int  # one past the last state for stopping
    action: int
    probability: float


@dataclass
class _Canvas:
    ax: Axes
    zoom: float  # the inches on the page of one inch here
    labelled: list[complex] = field(default_factory=list)

    def write(self, at: complex, text: str, size: float, color: str, boxed: bool = False) -> None:
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8} if boxed else None
        self.ax.text(at.real, at.imag, text, size=size * self.zoom, color=color, ha="center", va="center", bbox=box)

    def circle(self, at: complex, radius: float, fill: str) -> None:
        self.ax.add_patch(Circle((at.real, at.imag), radius, facecolor=fill, edgecolor=INK, linewidth=self.zoom))

    def arrow(self, curve: np.ndarray, probability: float, color: str) -> None:
        """The label goes to the first place along the curve that is clear of the other labels."""
        path, width = Path(np.column_stack([curve.real, curve.imag])), (0.7 + 1.3 * probability) * self.zoom
        head = f"-|>,head_length={5 * self.zoom},head_width={2.5 * self.zoom}"
        self.ax.add_patch(FancyArrowPatch(path=path, arrowstyle=head, color=color, linewidth=width))
        places = curve[np.array(_LABEL_PLACES) * len(curve) // len(_ALONG)]
        apart = places[:, None] - np.array(self.labelled)
        room = np.maximum(np.abs(apart.real) / _LABEL_SIZE[0], np.abs(apart.imag) / _LABEL_SIZE[1])
        self.labelled.append(places[room.min(axis=1, initial=1.0).argmax()])
        self.write(self.labelled[-1], f"{probability:.{3 if probability < 0.999 else 6}g}", 8, color, boxed=True)


def plot_diagram(model: MarkovChain | MDP, ax: Axes | None = None) -> Axes:
    """States as circles and transitions as arrows with their probabilities. Terminal states have two rings.

    A chain's recurrent states are shaded. An MDP has a colour for each action, and expected rewards under each
    state's name. The limits are 20 states, 8 actions and 200 arrows.
    """
    arrows, n_actions = _arrows(model)
    stops = any(arrow.target == model.n_states for arrow in arrows)
    centres = _ring(model.n_states + stops, 1.7 + 0.65 * n_actions)[_depth_first_places(arrows, model.n_states + stops)]
    curves = _curves(arrows, centres, n_actions)
    points = np.concatenate([*curves, *(centres + _RADIUS * side for side in (1, 1j, -1, -1j))])
    low = complex(points.real.min(), points.imag.min()) - (0.3 + 0.2j)
    high = complex(points.real.max(), points.imag.max()) + (0.3 + 0.2j)
    size = high - low
    if ax is None:
        ax, zoom = own_axes(None, (max(size.real, 3), size.imag + 0.4)), 1.0
    else:
        zoom = min(ax.bbox.width / size.real, ax.bbox.height / size.imag) / ax.figure.dpi
    ax.set(xlim=(low.real, high.real), ylim=(low.imag, high.imag), aspect="equal")
    ax.set_axis_off()
    canvas = _Canvas(ax, zoom)
    colors = PALETTE if n_actions > 1 else (INK,)
    for arrow, curve in zip(arrows, curves, strict=True):
        canvas.arrow(curve, arrow.probability, colors[arrow.action])
    for state in range(model.n_states):
        _draw_state(canvas, model, state, centres[state], colors)
    if stops:
        canvas.write(centres[-1], "(stops)", 10, MUTED)
    _add_legend(ax, model)
    return ax


def _arrows(model: MarkovChain | MDP) -> tuple[list[_Arrow], int]:
    if not isinstance(model, MarkovChain | MDP):
        raise InputError(f"A {type(model).__name__} has no diagram. Give a MarkovChain or an MDP.")
    n_actions = model.n_actions if isinstance(model, MDP) else 1
    if model.n_states > MAX_STATES or n_actions > len(PALETTE):
        raise InputError(
            f"The model has {model.n_states:,} states and {n_actions:,} actions; a diagram has room for "
            f"{MAX_STATES} and {len(PALETTE)}. Try summary() for a chain, or plot_policy for an MDP."
        )
    chains = [model.chain(np.full(model.n_states, a)) for a in range(n_actions)] if isinstance(model, MDP) else [model]
    table = np.stack([np.column_stack([chain.matrix(), chain.leak]) for chain in chains], axis=1)
    table[model.terminal] = 0
    if isinstance(model, MDP):
        table[~model.mask] = 0
    if (count := np.count_nonzero(table)) > MAX_ARROWS:
        raise InputError(f"The diagram would have {count:,} arrows; the limit is {MAX_ARROWS}. Draw a smaller model.")
    return [_Arrow(s, target, a, table[s, a, target]) for s, a, target in np.argwhere(table)], n_actions


def _depth_first_places(arrows: list[_Arrow], count: int) -> np.ndarray:
    """Each state's place on the ring. Following the arrows puts linked states side by side."""
    order, waiting = [], list(reversed(range(count)))
    while waiting:
        if (state := waiting.pop()) not in order:
            order.append(state)
            waiting += sorted((arrow.target for arrow in arrows if arrow.source == state), reverse=True)
    return np.argsort(order)


def _ring(count: int, spacing: float) -> np.ndarray:
    """Clockwise from the left, or from the top if that makes the ring symmetric."""
    if count == 1:
        return np.array([1j])
    radius = min(spacing / 2 / math.sin(math.pi / count), 1.5 + 0.2 * count)
    return radius * (1j if count % 2 else -1) * np.exp(-1j * math.tau * np.arange(count) / count)


def _curves(arrows: list[_Arrow], centres: np.ndarray, n_actions: int) -> list[np.ndarray]:
    """Each arrow as points from rim to rim. Arrows between the same two states bow by different amounts."""
    between = defaultdict(list)
    for arrow in arrows:
        between[frozenset((arrow.source, arrow.target))].append(arrow)
    curves = []
    for arrow in arrows:
        start, end = centres[arrow.source], centres[arrow.target]
        bundle = between[frozenset((arrow.source, arrow.target))]
        place = bundle.index(arrow) - (len(bundle) - 1) / 2
        if arrow.source == arrow.target:
            turn = math.tau * _ALONG
            outward = start / abs(start) * np.exp(-1j * place * min(0.95, 3.6 / n_actions))
            curve = start + outward * (_RADIUS + 0.18 - 0.32 * np.cos(turn) - 0.19j * np.sin(turn))
        else:
            sideways = 1j * (end - start) / abs(end - start) * (1 if arrow.source < arrow.target else -1)
            bow = -place * min(0.3, 1.6 / len(bundle))
            # An arrow that passes other states leans towards the middle, to stay clear of them.
            passes = abs(np.angle(end / start)) > 1.5 * math.tau / len(centres)
            lean = -(start + end) / 2 * min(0.5, len(centres) / 50) * passes
            curve = start + (end - start) * _ALONG + (sideways * bow + lean) * (4 * _ALONG * (1 - _ALONG)) ** 0.75
        curves.append(curve[(np.abs(curve - start) >= _RADIUS) & (np.abs(curve - end) >= _RADIUS)])
    return curves


def _draw_state(canvas: _Canvas, model: MarkovChain | MDP, state: int, at: complex, colors: tuple[str, ...]) -> None:
    recurs = isinstance(model, MarkovChain) and model.class_of[state] >= 0
    canvas.circle(at, _RADIUS, FAINT if recurs else "white")
    if model.terminal[state]:
        canvas.circle(at, 0.9 * _RADIUS, "white")
    lines = [(literal(line), INK) for line in textwrap.wrap(str(model.states[state]), 11, max_lines=3, placeholder="…")]
    sizes = [10.0 if max((len(line) for line, _ in lines), default=0) < 10 else 8.5] * len(lines)
    if isinstance(model, MDP) and model.rewards[state].any():
        allowed = np.flatnonzero(model.mask[state])
        rewards = [(f"r = {number(model.rewards[state, action])}", colors[action]) for action in allowed]
        lines += rewards if len({text for text, _ in rewards}) > 1 else [(rewards[0][0], MUTED)]
        sizes += [7.5] * (len(lines) - len(sizes))
    step = min(0.16, 1.6 * _RADIUS / max(len(lines), 1))
    for row, ((text, color), size) in enumerate(zip(lines, sizes, strict=True)):
        canvas.write(at + 1j * step * ((len(lines) - 1) / 2 - row), text, min(size, 72 * step), color)


def _add_legend(ax: Axes, model: MarkovChain | MDP) -> None:
    if isinstance(model, MDP) and model.n_actions > 1:
        keys: list = [Line2D([], [], color=color) for color in PALETTE[: model.n_actions]]
        names = list(map(literal, model.actions))
    elif isinstance(model, MarkovChain) and model.class_of.min() < 0 <= model.class_of.max():
        keys, names = [Patch(facecolor=fill, edgecolor=INK) for fill in (FAINT, "white")], ["recurrent", "transient"]
    else:
        return
    ax.legend(keys, names, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False, fontsize=9)
