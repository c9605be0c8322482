"""One moment of an episode, as text or as a picture. Pillow draws the pictures, quickly enough for video."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mdpgym.models.layout import FLOOR, WALL
from mdpgym.models.mdp import MDP
from mdpgym.plots.grid import Grid, tile_picture
from mdpgym.plots.style import FAINT, INK, PALETTE
from mdpgym.wording import printable
from solvers.arrays import Ints

_SIDE, _MARGIN, _CAPTION, _LARGEST_CELL = 480, 16, 48, 96  # pixels
_MOST_LABELLED, _LONGEST_LINE = 8, 25
_TEXT_WINDOW = (40, 100)


class Moment(NamedTuple):
    state: int
    clock: int
    action: int | None = None  # the action just played, and what it paid
    reward: float = 0.0


class Frames:
    """Shows the true state, also where the agent cannot see it. All pictures of one model have one size."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.grid = Grid.of(mdp)
        self.tiles, self.rows, self.columns = self._cells()

    def _cells(self) -> tuple[np.ndarray, Ints, Ints]:
        """The tiles, and each state's row and column, which are -1 for a state that has no cell."""
        grid, count = self.grid, self.mdp.n_states
        if grid and grid.is_map:
            return grid.tiles, *grid.layout.cells
        if grid:
            rows, columns = np.full((2, count), -1)
            rows[grid.states], columns[grid.states] = len(grid.tiles) - 1 - grid.rows, grid.columns
            return grid.tiles[::-1], rows, columns
        width = count if count <= _LONGEST_LINE else math.ceil(math.sqrt(count))
        rows, columns = np.divmod(np.arange(count), width)
        tiles = np.full((rows[-1] + 1, width), WALL)
        tiles[rows, columns] = FLOOR
        return tiles, rows, columns

    def caption(self, moment: Moment) -> tuple[str, str]:
        now = f"step {moment.clock}: state {printable(self.mdp.states[moment.state])}"
        if moment.action is None:
            return now, ""
        return now, f"after action {printable(self.mdp.actions[moment.action])}, reward {moment.reward:.6g}"

    def text(self, moment: Moment) -> str:
        """The caption, under the part of the map around the agent, `@`, if there is a map."""
        lines = []
        if self.grid and self.grid.is_map:
            cell = np.array([self.rows[moment.state], self.columns[moment.state]])
            corner = np.clip(
                cell - np.array(_TEXT_WINDOW) // 2, 0, np.maximum(np.subtract(self.tiles.shape, _TEXT_WINDOW), 0)
            )
            window = self.tiles[corner[0] :, corner[1] :][: _TEXT_WINDOW[0], : _TEXT_WINDOW[1]].copy()
            window[tuple(cell - corner)] = "@"
            lines = ["".join(row) for row in window]
        return "\n".join([*lines, ", ".join(filter(None, self.caption(moment))), ""])

    def picture(self, moment: Moment) -> np.ndarray:
        """(height, width, 3) bytes, both multiples of 16, as video encoders like."""
        picture = self._background.copy()
        pen = ImageDraw.Draw(picture)
        if self.rows[moment.state] >= 0:
            x, y = self._centre(moment.state)
            radius = max(4.0, 0.3 * self._cell)
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=PALETTE[0], outline="white")
        for line, text in enumerate(self.caption(moment)):
            pen.text((_MARGIN, picture.height - _CAPTION + 20 * line), text[:100], fill=INK, font=self._font)
        return np.array(picture)

    @cached_property
    def _cell(self) -> float:
        cell = min(_SIDE / max(self.tiles.shape), _LARGEST_CELL)
        return math.floor(cell) if cell > 1 else cell

    @cached_property
    def _font(self) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
        return ImageFont.load_default(14)

    def _centre(self, state: int) -> tuple[float, float]:
        return _MARGIN + (self.columns[state] + 0.5) * self._cell, _MARGIN + (self.rows[state] + 0.5) * self._cell

    @cached_property
    def _background(self) -> Image.Image:
        height, width = (max(1, round(self._cell * cells)) for cells in self.tiles.shape)
        is_labelled = self.grid is None and self.mdp.n_states <= _MOST_LABELLED
        below = _CAPTION + _MARGIN + 20 * is_labelled
        picture = Image.new("RGB", (_SIDE + 2 * _MARGIN, 16 * math.ceil((_MARGIN + height + below) / 16)), "white")
        board = Image.fromarray(tile_picture(self.tiles)).resize((width, height), Image.Resampling.NEAREST)
        picture.paste(board, (_MARGIN, _MARGIN))
        pen, cell = ImageDraw.Draw(picture), int(self._cell)
        if cell >= 8:
            for x in range(_MARGIN, _MARGIN + width + 1, cell):
                pen.line((x, _MARGIN, x, _MARGIN + height), fill=FAINT)
            for y in range(_MARGIN, _MARGIN + height + 1, cell):
                pen.line((_MARGIN, y, _MARGIN + width, y), fill=FAINT)
        for state in range(self.mdp.n_states * is_labelled):
            name = printable(self.mdp.states[state])[: cell // 8]
            pen.text((self._centre(state)[0], _MARGIN + height + 4), name, fill=INK, font=self._font, anchor="ma")
        return picture
