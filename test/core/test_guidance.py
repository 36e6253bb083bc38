import numpy as np
import pytest

from v2r_nodes import Command, UserError, class_id
from v2r_nodes.core.guidance import Guidance
from v2r_nodes.core.presets import load_presets
from v2r_nodes.core.profile import load_profile
from v2r_nodes.core.vocabulary import NAMES, PERSON, ROLES, TARGET, Role
from v2r_nodes.sim.furniture import KINDS
from v2r_nodes.sim.paths import resample
from v2r_nodes.sim.world import FIRST_MOVER, Mover, box

SIZE = 160, 120
CLOTHES = np.array([[90, 90, 90], [200, 40, 40], [40, 60, 190], [40, 160, 60]], np.uint8)


def person(start, end=None, speed=0.5):
    return Mover(resample(np.array([start, end or (start[0] + 0.01, start[1])], float)), speed, once=True)


def look(sim, guidance, coloured=False, command=None):
    """The numbers of the things that guidance marks in the present frame, with people counted from 0."""
    things = sim.things(0, *SIZE)
    rgb = CLOTHES[np.maximum(things - FIRST_MOVER + 1, 0)] if coloured else None
    marked = guidance.apply(sim.labels(*SIZE)[0], float(sim.robots["time"][0]), rgb=rgb, command=command) == TARGET
    numbers, pixels = np.unique(things[marked] % FIRST_MOVER, return_counts=True)
    return set(numbers[pixels > 0.2 * marked.sum()].tolist())


def watch(sim, guidance, seconds, turn=0.0, coloured=False):
    seen = []
    for _ in range(round(10 * seconds)):
        sim.step(np.array([[0, turn]]))
        seen.append(look(sim, guidance, coloured, Command(0, turn)))
    return seen


@pytest.fixture
def guidance():
    return Guidance(load_profile("generic"))


def test_the_nearest_person_is_marked_whole_and_the_other_stays_a_person(stage, guidance):
    sim = stage(movers=[person((13, 11)), person((11.6, 9.6))])
    guidance.change(target="person")
    out, things = guidance.apply(sim.labels(*SIZE)[0], 0.0), sim.things(0, *SIZE)
    assert (out[things == FIRST_MOVER + 1] == TARGET).all() and (out[things == FIRST_MOVER] == PERSON).all()
    assert guidance.summary() == "target: person (in view)"


def test_a_chair_is_marked_whole(stage, guidance):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        labels = stage(KINDS["chair"](rng).at(rng.uniform(11.2, 14), 10, rng.uniform(0, 6), 1, 0)).labels(*SIZE)[0]
        fresh = Guidance(guidance.robot)
        fresh.change(target="chair")
        assert (fresh.apply(labels, 0.0) == TARGET).sum() >= 0.9 * (labels == class_id("chair")).sum()


def test_next_steps_from_left_to_right_and_a_click_picks_any_object(stage, guidance):
    crate = box(11.5, 9.1, (0.2, 0.2), (0, 0.4), "box", thing=7)
    sim = stage([crate], [person((12.6, 11.1)), person((12, 10)), person((12.8, 9.1))])
    guidance.change(target="person")
    order = [look(sim, guidance)]
    for _ in range(3):
        guidance.next_instance()
        order.append(look(sim, guidance))
    assert order == [{1}, {2}, {0}, {1}]
    row, column = np.argwhere(sim.things(0, *SIZE) == 7).mean(axis=0)
    guidance.click(column / SIZE[0], row / SIZE[1])
    assert look(sim, guidance) == {7} and guidance.state()["target"] == "box"
    for u, v in ((0.5, 0.99), (1.5, 0.5), (float("nan"), 0.5)):
        with pytest.raises(UserError):
            guidance.click(u, v)
    with pytest.raises(UserError, match="no other box"):
        guidance.next_instance()
    assert look(sim, guidance) == {7}


@pytest.mark.parametrize("coloured", [False, True])
def test_the_lock_holds_while_a_stranger_crosses_in_front(stage, guidance, coloured):
    sim = stage(movers=[person((12.4, 10)), person((11.2, 12), (11.2, 8), 0.6)])
    guidance.change(target="person")
    seen = watch(sim, guidance, 7, coloured=coloured)
    assert seen[0] == seen[-1] == {0} and sum(1 in marked for marked in seen) <= 2


def test_colour_keeps_the_lock_when_two_people_change_places(stage, guidance):
    sim = stage(movers=[person((12, 10.7), (12, 9.3)), person((12.2, 9.3), (12.2, 10.7))])
    guidance.change(target="person")
    assert watch(sim, guidance, 4, coloured=True)[-1] == {0}


def test_the_lock_outlasts_a_turn_away_and_back(stage, guidance):
    sim = stage(movers=[person((12, 10.1)), person((12.3, 11.2))])
    guidance.change(target="person")
    seen = watch(sim, guidance, 0.5) + watch(sim, guidance, 1.2, turn=1) + watch(sim, guidance, 1.2, turn=-1)
    assert set() in seen and seen[-1] == {0} and {1} not in seen


@pytest.mark.parametrize("coloured", [False, True])
def test_a_bystander_is_never_adopted(stage, guidance, coloured):
    sim = stage(movers=[person((12, 10.2)), person((12.3, 9.4))])
    guidance.change(target="person")
    assert watch(sim, guidance, 1, coloured=coloured)[-1] == {0}
    sim.movers["x"][0, 0], sim.movers["speed"][0, 0] = 3, 0
    assert not any(watch(sim, guidance, 22, coloured=coloured))
    assert "lost" in guidance.summary()
    guidance.change(target="person")
    assert look(sim, guidance) == {1}


def test_a_false_patch_does_not_use_up_the_choice(stage, guidance):
    guidance.change(target="person")
    assert look(stage(movers=[person((11.5, 10.8))]), guidance) == {0}
    assert watch(stage(movers=[person((13, 8.5))]), guidance, 1)[-1] == {0}


@pytest.mark.parametrize("swap", ["road:sidewalk", ["Road", " sidewalk"], [("sidewalk", "road")], "road <-> sidewalk"])
def test_a_swap_goes_both_ways_and_a_remap_one(guidance, swap):
    guidance.change(swap=swap, remap=["rug:obstacle"])
    labels = np.array([[class_id(name) for name in ("road", "sidewalk", "rug", "obstacle", "wall")]], np.uint8)
    assert [NAMES[label] for label in guidance.apply(labels, 0)[0]] == [
        "sidewalk",
        "road",
        "obstacle",
        "obstacle",
        "wall",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": "chiar"}, "nearest names are chair"),
        ({"target": "sofa"}, "cannot see 'sofa'; it gives floor, rug"),
        ({"target": "floor"}, "not a thing"),
        ({"target": "chair", "swap": ["floor:person"]}, "person cannot"),
        ({"target": "sofa", "remap": []}, "sofa"),
        ({"swap": ["floor"]}, "pairs"),
        ({"swap": ["floor:rug"]}, "twice"),
        ({"remap": ["chair:target"]}, "choose a target"),
        ({"remap": ["chair:floor," * 1000]}, "limit"),
    ],
)
def test_a_refused_change_changes_nothing(guidance, change, message):
    guidance.classes = ["floor", "rug", "person", "chair"]
    guidance.change(target="person", remap=["rug:obstacle"])
    before = guidance.state()
    with pytest.raises(UserError, match=message):
        guidance.change(**change)
    assert guidance.state() == before


def test_no_sequence_of_changes_makes_a_person_drivable(guidance):
    rng, names = np.random.default_rng(0), ["person", "floor", "rug", "chair", "road", "target"]
    accepted = 0
    for frame in range(300):
        try:
            guidance.change(**{rng.choice(["swap", "remap"]): list(rng.choice(names, 2 * rng.integers(3)))})
            accepted += 1
        except UserError:
            pass
        assert ROLES[guidance.apply(np.full((2, 2), PERSON, np.uint8), frame)[0, 0]] != Role.FLOOR
    assert accepted > 50


def test_presets_load_and_apply_and_bad_ones_are_refused(guidance, tmp_path):
    config = load_presets()
    guidance.change(**config.presets["sidewalk"])
    assert guidance.state()["swap"] == ["road:sidewalk"] and {"person", "chair"} <= set(config.follow)
    for text in ("follow: [chiar]", "presets: [{name: a b}]", "presets: [{name: a, remap: ['person:floor']}]"):
        (tmp_path / "mine.yaml").write_text(text)
        with pytest.raises(UserError, match="mine.yaml"):
            load_presets(tmp_path / "mine.yaml")


def test_a_choice_made_while_the_nearest_flickered_still_takes_the_nearest(stage, guidance):
    look(stage(movers=[person((13.5, 11))]), guidance, coloured=True)
    guidance.change(target="person")
    assert watch(stage(movers=[person((13.5, 11)), person((11.3, 9.8))]), guidance, 1, coloured=True)[-1] == {1}


def test_a_click_on_someone_just_beside_a_nearer_person_takes_the_one_clicked(stage, guidance):
    sim = stage(movers=[person((11.2, 10)), person((13, 10.55))])
    look(sim, guidance, coloured=True)
    row, column = np.argwhere(sim.things(0, *SIZE) == FIRST_MOVER + 1).mean(axis=0)
    guidance.click(column / SIZE[0], row / SIZE[1])
    assert watch(sim, guidance, 1, coloured=True)[-1] == {1}


def boxes(*spans):
    """Labels of boxes about 3 m away, each over a span of columns."""
    labels = np.full(SIZE[::-1], class_id("wall"), np.uint8)
    labels[60:] = class_id("floor")
    for first, last in spans:
        labels[50:69, first:last] = class_id("box")
    return labels


def test_a_clicked_thing_is_kept_when_its_labels_have_run_into_a_neighbours(guidance):
    apart = boxes((60, 68), (74, 100))
    guidance.apply(apart, 0.0)
    guidance.click(64 / SIZE[0], 0.5)
    for frame in range(1, 20):
        guidance.apply(boxes((60, 100)), frame / 10)
    assert (np.flatnonzero((guidance.apply(apart, 2.0) == TARGET).any(axis=0)) == np.arange(60, 68)).all()


def test_a_clicked_thing_is_followed_when_it_is_pushed_along(guidance):
    guidance.apply(boxes((20, 40)), 0.0)
    guidance.click(30 / SIZE[0], 0.5)
    for frame in range(1, 30):
        labels = boxes((20 + 3 * frame, 40 + 3 * frame))
        assert ((guidance.apply(labels, frame / 10) == TARGET) == (labels == class_id("box"))).all()
