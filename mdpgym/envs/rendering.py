"""Gymnasium's render modes. Nothing that draws is imported until a frame is asked for."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from mdpgym.errors import InputError, suggestion
from mdpgym.models.mdp import MDP

if TYPE_CHECKING:
    from mdpgym.plots.frames import Frames

RENDER_MODES = ["human", "rgb_array", "ansi"]
RENDER_FPS = 4


class Viewer:
    """`human` opens a Matplotlib window, or prints the text frames where there can be none."""

    def __init__(self, mdp: MDP, mode: str) -> None:
        if mode not in RENDER_MODES:
            raise InputError(f"There is no render mode {mode!r}. {suggestion(mode, RENDER_MODES)}")
        self.mdp, self.mode = mdp, mode
        self._image: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Viewer, (self.mdp, self.mode)

    @cached_property
    def _frames(self) -> "Frames":
        from mdpgym.plots.frames import Frames

        return Frames(self.mdp)

    def render(self, state: int, clock: int, action: int | None = None, reward: float = 0.0) -> Any:
        from mdpgym.plots.frames import Moment

        moment = Moment(state, clock, action, reward)
        if self.mode == "ansi":
            return self._frames.text(moment)
        if self.mode == "rgb_array":
            return self._frames.picture(moment)
        if _has_windows():
            self._show(self._frames.picture(moment))
        else:
            print(self._frames.text(moment), end="")
        return None

    def _show(self, picture: Any) -> None:
        from matplotlib import pyplot

        if self._image is None:
            figure = pyplot.figure(figsize=(picture.shape[1] / 100, picture.shape[0] / 100), dpi=100)
            axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
            self._image = axes.imshow(picture)
            figure.show()
        if pyplot.fignum_exists(self._image.figure.number):  # the user may have closed the window
            self._image.set_data(picture)
            self._image.figure.canvas.draw_idle()
            self._image.figure.canvas.start_event_loop(1 / RENDER_FPS)

    def close(self) -> None:
        if self._image is not None:
            from matplotlib import pyplot

            pyplot.close(self._image.figure)
            self._image = None


def _has_windows() -> bool:
    from matplotlib import pyplot
    from matplotlib.backends import backend_registry

    return backend_registry.resolve_backend(pyplot.get_backend())[1] is not None
