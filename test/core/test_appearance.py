import numpy as np
import pytest

from v2r_nodes import class_id
from v2r_nodes.core.appearance import Appearance, Swatch
from v2r_nodes.core.guidance import Guidance
from v2r_nodes.core.profile import load_profile
from v2r_nodes.core.vocabulary import TARGET
from v2r_nodes.sim.furniture import KINDS
from v2r_nodes.sim.world import box

GREY, RED, BLUE = (150, 150, 150), (170, 60, 50), (50, 70, 160)


def picture(*patches, size=(120, 160), light=1.0, seed=0):
    """A frame and a mask of (top, bottom, left, right, colour) patches, with a camera's noise and uneven shade."""
    rng = np.random.default_rng(seed)
    rgb, owner = np.full((*size, 3), GREY, float), np.zeros(size, int)
    for number, (*edges, colour) in enumerate(patches, 1):
        top, bottom, left, right = (round(edge * size[1] / 160) for edge in edges)
        rgb[top:bottom, left:right], owner[top:bottom, left:right] = colour, number
    rgb = rgb * light * np.linspace(0.8, 1.1, size[0])[:, None, None] + rng.normal(0, 1.5, rgb.shape)
    return Swatch(owner > 0, rgb.clip(0, 255).astype(np.uint8)), owner


@pytest.mark.parametrize("size", [(60, 80), (120, 160), (480, 640)])
@pytest.mark.parametrize("upright", [False, True])
def test_a_neighbour_of_another_colour_is_left_out_and_a_shirt_is_not(size, upright):
    swatch, owner = picture(
        (60, 100, 60, 80, BLUE), (20, 60, 57, 83, (40, 150, 60)), (65, 110, 80, 130, RED), size=size
    )
    appearance = Appearance(upright)
    appearance.learn(swatch, owner == 1)
    own = appearance.sift(swatch)
    assert own[owner == 1].mean() > 0.95 and own[owner == 2].mean() > 0.95 and own[owner == 3].mean() < 0.06


def test_the_colour_is_followed_into_dimmer_and_warmer_light():
    appearance = Appearance(upright=True)
    for frame in range(80):
        light = np.array([1 + frame / 250, 1, 1 - frame / 250]) * (1 - frame / 160)
        swatch, owner = picture((40, 100, 30, 60, BLUE), (40, 100, 90, 120, RED), light=light, seed=frame)
        if not frame:
            appearance.learn(swatch, owner == 1)
        own = appearance.sift(swatch)
        assert own[owner == 1].mean() > 0.9 and not own[owner == 2].any()
        appearance.confirm(swatch, own, 0.1)


def test_a_look_alike_who_was_seen_beside_the_target_is_not_taken_for_it_later():
    near_blue, verdicts = (58, 70, 145), []
    for beside in ([], [(40, 100, 90, 120, near_blue)]):
        appearance = Appearance(upright=True)
        swatch, owner = picture((40, 100, 30, 60, BLUE), *beside)
        appearance.learn(swatch, owner == 1)
        for _ in range(30):
            appearance.confirm(swatch, appearance.sift(swatch) & (owner == 1), 0.1)
        appearance.miss(10)
        verdicts.append(appearance.sift(picture((40, 100, 30, 60, near_blue))[0]).any())
    assert verdicts == [True, False]


def test_a_click_picks_the_far_one_of_two_overlapping_things(stage):
    rng = np.random.default_rng(0)
    for _ in range(10):
        near = box(11.4, 10.2, (0.3, 0.4), (0, 0.4), "box", thing=1)
        sim = stage([near, *KINDS["box"](rng).at(rng.uniform(11.8, 12.4), 9.9, rng.uniform(0, 3), 2, 0)])
        things, labels = sim.things(0, 160, 120), sim.labels(160, 120)[0]
        rgb, guidance = np.array([GREY, RED, BLUE], np.uint8)[things], Guidance(load_profile("generic"))
        guidance.apply(labels, 0.0, rgb=rgb)
        row, column = np.argwhere(things == 2).mean(axis=0)
        guidance.click(column / 160, row / 120)
        out = guidance.apply(labels, 0.1, rgb=rgb)
        assert (out[things == 2] == TARGET).mean() > 0.9 and (out[things == 1] == class_id("box")).mean() > 0.9
