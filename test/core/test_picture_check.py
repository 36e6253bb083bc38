import numpy as np
import pytest

from v2r_nodes import Pipeline, class_id
from v2r_nodes.core import sources
from v2r_nodes.core.picture_check import PictureCheck

SCENE = np.linspace(40, 200, 480)[:, None, None] * np.ones((1, 640, 3))


def noisy(picture, seed=0, sigma=6):
    return np.clip(picture + np.random.default_rng(seed).normal(0, sigma, SCENE.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "picture, verdict",
    [(SCENE, ""), (SCENE / 4, ""), (0, "too_dark"), (SCENE / 12, "too_dark"), (255, "too_bright")]
    + [(128, "lens_covered"), (np.array([150, 40, 30]), "lens_covered")],
)
def test_verdicts(picture, verdict):
    assert PictureCheck()(noisy(picture)) == verdict


def test_one_lamp_does_not_light_a_dark_room():
    picture = noisy(5)
    picture[:80, :120] = 255
    assert PictureCheck()(picture) == "too_dark"


def test_a_still_scene_is_not_the_same_picture_even_in_a_reused_buffer():
    check, buffer = PictureCheck(), noisy(SCENE, 0, 0.5)
    assert [check(buffer), check(buffer)] == ["", "same_picture"]
    buffer[:] = noisy(SCENE, 1, 0.5)
    assert check(buffer) == ""


@pytest.mark.parametrize("name", ["tqb_library", "corridor_ref"])
def test_real_halls_pass(data, name):
    assert not any(map(PictureCheck(), sources.frames(data / "sequences" / name)))


@pytest.mark.parametrize("seed", range(10))
def test_a_strip_of_floor_of_another_hue_is_no_cover_but_a_fingers_glow_is(seed):
    rng = np.random.default_rng(seed)
    wall, finger = np.full((480, 640, 3), 140.0), np.full((480, 640, 3), (150.0, 40, 35))
    wall[rng.integers(380, 440) :] = (170, 133, 100)
    finger[..., 0] += np.linspace(-14, 14, 640)
    noisy = [np.clip(rgb + rng.normal(0, 10, rgb.shape), 0, 255).astype(np.uint8) for rgb in (wall, finger)]
    assert [PictureCheck()(rgb) for rgb in noisy] == ["", "lens_covered"]


def approach(frames, colour=(190, 180, 160)):
    """A plain surface that grows down the picture until it fills it, and then stays for as long again."""
    for index in range(2 * frames):
        picture = SCENE * (0.3, 1, 0.3)
        picture[: 480 * index // frames] = colour
        yield noisy(picture[::4, ::4].repeat(4, 0).repeat(4, 1), index % 3)


@pytest.mark.parametrize("frames, verdict", [(1, "lens_covered"), (12, "lens_covered"), (30, "blank_wall")])
def test_only_what_fills_the_picture_slowly_is_a_wall(frames, verdict):
    check, scene = PictureCheck(), noisy(SCENE)
    pictures = [*[scene] * 20, *approach(frames)]
    verdicts = [check(rgb) for rgb in [*pictures, *pictures[-1:] * 20]]
    assert set(verdicts[20 + frames :]) == {verdict}
    assert check(noisy(np.array([150, 40, 30]))) == "lens_covered"


def test_at_a_blank_wall_the_robot_turns_and_never_goes_forward_whatever_the_segmenter_says():
    pipeline = Pipeline()
    pipeline._perception.segmenter = lambda rgb: np.full((192, 256), class_id("floor"), np.uint8)
    commands = [pipeline.step(rgb, index / 10) for index, rgb in enumerate(approach(30))]
    assert commands[20].linear_mps and not any(command.linear_mps for command in commands[30:])
    assert any(command.angular_rps for command in commands[30:]) and commands[-1].reason != "lens_covered"
