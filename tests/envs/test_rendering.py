import gymnasium
import numpy as np
import pytest

from mdpgym import InputError, make_vec_env
from mdpgym.envs import rendering


def test_text_shows_the_agent_on_its_map():
    env = gymnasium.make("mdpgym/Grid4x3-v0", slip=0, render_mode="ansi")
    env.reset()
    env.step(0)
    assert env.render() == "...G\n@#.X\nS...\nstep 1: state (1, 0), after action up, reward -0.04\n"


def test_a_large_map_is_shown_around_the_agent():
    env = gymnasium.make("mdpgym/Maze-v0", size=70, render_mode="ansi")
    env.reset(options={"state": (136, 138)})
    *rows, _ = env.render().splitlines()
    assert (len(rows), rows[-3][-1], rows[-1][-1]) == (40, "@", "G")


@pytest.mark.parametrize("name", ["Economy", "Gambler", "Blackjack", "Cliff", "Tiger"])
def test_pictures_keep_one_size_and_follow_the_state(name):
    env = gymnasium.make(f"mdpgym/{name}-v0", render_mode="rgb_array")
    boards = []
    for state in env.unwrapped.blueprint.mdp.states[:3]:
        env.reset(options={"state": state})
        boards.append(env.render()[:-48])  # without the caption
    assert {(board.shape[0] % 16, board.shape[1] % 16, board.dtype.name) for board in boards} == {(0, 0, "uint8")}
    assert len({board.shape for board in boards}) == 1
    assert len({board.tobytes() for board in boards}) == 3


def test_rendering_leaves_the_episode_alone():
    plain, shown = (gymnasium.make("mdpgym/Economy-v0", render_mode=mode) for mode in (None, "ansi_list"))
    assert plain.reset(seed=3) == shown.reset(seed=3)
    assert [plain.step(1) for _ in range(9)] == [shown.step(1) for _ in range(9)]
    assert len(shown.render()) == 10


def test_human_mode_prints_where_there_is_no_window(capsys):
    env = gymnasium.make("mdpgym/Forest-v0", render_mode="human")
    env.reset()
    env.step(1)
    assert capsys.readouterr().out == "step 0: state 0\nstep 1: state 0, after action cut, reward 0\n"


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_human_mode_keeps_one_window(monkeypatch):
    from matplotlib import pyplot

    monkeypatch.setattr(rendering, "_has_windows", lambda: True)
    monkeypatch.setattr(rendering, "RENDER_FPS", 1000)
    before, env = set(pyplot.get_fignums()), gymnasium.make("mdpgym/Cliff-v0", render_mode="human")
    env.reset()
    (number,) = set(pyplot.get_fignums()) - before
    image = pyplot.figure(number).axes[0].images[0]
    first = image.get_array().copy()
    env.step(0)
    assert not np.array_equal(first, image.get_array())
    env.close()
    assert set(pyplot.get_fignums()) == before


def test_a_vector_environment_gives_a_frame_for_each_copy():
    envs = make_vec_env("mdpgym/Cliff-v0", 2, render_mode="ansi")
    envs.reset()
    envs.step([0, 3])
    assert [frame.splitlines()[2][0] for frame in envs.render()] == ["@", "."]
    with pytest.raises(InputError, match="Did you mean 'rgb_array'"):
        make_vec_env("mdpgym/Cliff-v0", 2, render_mode="rgb-array")


@pytest.mark.slow
def test_gymnasiums_video_recorder(tmp_path):
    moviepy = pytest.importorskip("moviepy")
    env = gymnasium.wrappers.RecordVideo(gymnasium.make("mdpgym/Cliff-v0", render_mode="rgb_array"), tmp_path / "video")
    env.reset()
    for action in [0, *[1] * 11, 2]:
        env.step(action)
    env.close()
    (path,) = (tmp_path / "video").glob("*.mp4")
    with moviepy.VideoFileClip(path) as clip:
        assert clip.n_frames == 14
