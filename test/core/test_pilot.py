import json

import numpy as np
import pytest

from v2r_nodes import Pipeline, UserError, class_id
from v2r_nodes.core.driver import SEARCH_S, Driver
from v2r_nodes.core.features import FEATURES, MIRROR_ORDER, MIRROR_SIGN
from v2r_nodes.core.pilot import Pilot
from v2r_nodes.core.policy import ACTIONS
from v2r_nodes.core.profile import CameraMount, RobotProfile, load_profile
from v2r_nodes.sim.furniture import KINDS
from v2r_nodes.sim.paths import resample
from v2r_nodes.sim.world import Mover, box

PRESETS = ["generic", "turtlebot3_waffle_pi", "turtlebot4", "jackal"]


class Reckless:
    """A policy that always wants full speed ahead, and else anything that moves it forward."""

    actions, feature_count = ACTIONS, FEATURES

    def __call__(self, features):
        return np.tile(ACTIONS[:, 0] - 2 * np.abs(ACTIONS[:, 1]), (len(features), 1))


def drive(sim, pipeline, seconds, until=lambda command: False):
    robot, commands = sim.robots[0], []
    for _ in range(round(seconds * 10)):
        commands.append(pipeline.drive(sim.labels(160, 120)[0], float(robot["time"])))
        sim.step(np.array([[commands[-1].linear_mps, commands[-1].angular_rps]]))
        assert robot["hit"] < 0
        if until(commands[-1]):
            break
    return commands


def reckless_hits(sim, robot="generic", guarded=True, seconds=12):
    driver = Driver(1, following=False, guarded=guarded)
    driver.begin(0, load_profile(robot), 0.8)
    for _ in range(seconds * 10):
        shares = driver.choose(Reckless(), sim.labels(84, 84), np.full(1, 0.1, np.float32), np.full((3, 1), np.nan))
        sim.step(driver.command(shares))
        if sim.robots["hit"][0] >= 0:
            return True
    return False


@pytest.mark.parametrize("robot", PRESETS)
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("gap_m", "yaw"), [(0.45, 0.6), (0.36, 0.6), (0.45, 0.9), (0.9, 0.6)])
def test_a_wall_close_on_the_right_turns_it_left_and_the_other_way_round(stage, robot, side, gap_m, yaw):
    near_m = load_profile(robot).radius_m + gap_m
    wall = box(10 + near_m, 10, (8, 0.05), (0, 2.6), "wall", yaw=side * yaw)
    commands = drive(stage([wall], robot=robot), Pipeline(robot, segmenter=None), 1.5)
    assert side * sum(command.angular_rps for command in commands) > 1


@pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind not in ("rug", "table", "chair", "bed", "counter") and "raised" not in kind]
)
@pytest.mark.parametrize("robot", ["generic", "jackal"])
def test_the_guard_keeps_any_policy_off_furniture(stage, kind, robot):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        parts = KINDS[kind](rng).at(11.8, 10 + rng.uniform(-0.1, 0.1), rng.uniform(0, 3), thing=1, look=0)
        assert not reckless_hits(stage(parts, robot=robot, delay_s=0.1), robot)


@pytest.mark.parametrize(("bar", "gets_through"), [(True, False), (False, True)])
def test_a_bar_between_legs_of_no_known_class_is_no_way_through(stage, bar, gets_through):
    parts = [box(11.5, 10 + side * 0.4, (0.04, 0.04), (0, 1.2), "obstacle", thing=1) for side in (1, -1)]
    parts += [box(11.5, 10, (0.04, 0.8), (0.28, 0.32), "obstacle", thing=1)] * bar
    sim = stage([*parts, box(15, 10, (0.1, 9), (0, 2.6), "wall")])
    assert not reckless_hits(sim, seconds=10)
    assert (sim.robots["x"][0] > 11.6 and abs(sim.robots["y"][0] - 10) < 0.3) == gets_through


def test_the_guard_remembers_a_low_box_that_has_left_the_picture(stage):
    low = [box(11.2, 10, (0.1, 0.3), (0, 0.03), "box", thing=1)]
    assert reckless_hits(stage(low), guarded=False) and not reckless_hits(stage(low))


def test_the_guard_stands_for_someone_who_walks_straight_at_the_robot(stage):
    walker = [Mover(resample(np.array([[15.0, 10], [5, 10]])), 1.1, once=True)]
    assert reckless_hits(stage(movers=walker), guarded=False) and not reckless_hits(stage(movers=walker))


@pytest.mark.parametrize("task", ["avoid", "follow"])
def test_any_picture_gives_an_action_of_the_table_and_no_floor_gives_no_forward(task):
    rng, robot = np.random.default_rng(0), load_profile("turtlebot4")
    pilot, table = Pilot(robot, task), ACTIONS * (robot.speed_mps, robot.max_turn_rps)
    for frame in range(200):
        blocks = rng.choice([1, 2, 5, 5, 5, 14, 17, 255], rng.integers(1, 9, 2)).astype(np.uint8)
        labels = blocks.repeat(rng.integers(1, 30), 0).repeat(rng.integers(1, 30), 1)
        command = pilot.decide(labels, frame * rng.choice([0.1, 0, -1]), tuple(rng.normal(size=3)))
        assert np.isclose(table, (command.linear_mps, command.angular_rps)).all(axis=1).any()
        assert pilot.floor_share > 0 or command.linear_mps == 0


@pytest.mark.parametrize("standoff_m", [0.5, 0.8, 1.4])
def test_it_stops_at_the_standoff_distance_and_stays(stage, standoff_m):
    sim = stage([box(13, 10.8, (0.4, 0.4), (0, 0.6), "box", thing=1)])
    sim.aim(0, 1)
    pipeline = Pipeline(task="follow", segmenter=None, standoff_m=standoff_m)
    pipeline.guide(target="box")
    commands = drive(sim, pipeline, 22)
    assert sim.robots["target_m"][0] == pytest.approx(standoff_m, abs=0.12)
    assert {(command.reason, command.moving) for command in commands[-20:]} == {("at_target", False)}


def test_it_stands_without_a_target_and_gives_up_on_one_that_vanishes(stage):
    sim = stage([box(15, 10, (0.4, 0.4), (0, 0.6), "box", thing=1)])
    pipeline = Pipeline(task="follow", segmenter=None)
    assert {(command.reason, command.moving) for command in drive(sim, pipeline, 1)[3:]} == {("no_target", False)}
    pipeline.guide(target="box")
    assert drive(sim, pipeline, 3)[-1].linear_mps > 0
    sim.boxes["x"] += 1000
    sim.boxes["label"] = class_id("wall")
    last = drive(sim, pipeline, SEARCH_S + 1)[-1]
    assert (last.reason, last.moving, pipeline.guidance.state()["tracking"]) == ("target_lost", False, "lost")


def test_clearing_the_target_stops_the_robot_on_the_next_frame(stage):
    sim = stage([box(15, 10, (0.4, 0.4), (0, 0.6), "box", thing=1)])
    pipeline = Pipeline(task="follow", segmenter=None)
    pipeline.guide(target="box")
    assert drive(sim, pipeline, 2)[-1].moving
    pipeline.guide(target="")
    assert not drive(sim, pipeline, 0.1)[0].moving


def test_a_robot_outside_the_trained_range_is_told_how_to_train():
    assert not any(Pilot(load_profile(robot), task).caveat for robot in PRESETS for task in ("avoid", "follow"))
    tall = RobotProfile(0.3, 1.3, 0.3, 1.0, CameraMount(1.2, 70))
    assert "camera.height_m is 1.2" in Pilot(tall).caveat and "v2r train policy --task avoid" in Pilot(tall).caveat


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "folow"}, "follow"),
        ({"standoff_m": -0.5}, "standoff_m"),
        ({"standoff_m": float("nan")}, "standoff_m"),
        ({"policy": "follow"}, "trained to follow"),
        ({"policy": "indoor"}, "not a v2r policy"),
        ({"policy": __file__}, "does not load"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        Pilot(load_profile("generic"), **options)


def test_a_mirrored_scene_gives_mirrored_features(stage):
    rng = np.random.default_rng(0)
    parts = KINDS["sofa"](rng).at(12.5, 11.2, 1, 1, 0) + KINDS["box"](rng).at(13, 9.5, 0, 2, 0)
    sim = stage(parts, [Mover(resample(np.array([[13.0, 9], [10, 10.8]])), 0.5, once=True)])
    sim.aim(0, 2, mark=True)
    driver = Driver(2, following=True)
    for index in range(2):
        driver.begin(index, load_profile("generic"), 0.8)
    for _ in range(25):
        labels = sim.labels(84, 84)[0]
        both = np.stack([labels, labels[:, ::-1]])
        features, _ = driver.observe(both, np.full(2, 0.1, np.float32), np.full((3, 2), np.nan), ACTIONS)
        assert np.allclose(features[0, MIRROR_ORDER] * MIRROR_SIGN, features[1], atol=0.15)
        sim.step(driver.command(np.array([[1, 0.1], [1, -0.1]]))[:1])


def test_a_policy_stored_with_the_first_input_still_drives(stage, tmp_path):
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    weights = np.zeros((106, 2), np.float32)
    weights[7] = 1, -1  # "free_near" straight ahead, which grows as a wall comes closer
    tensors = [("weights", weights), ("bias", np.array([0, 1], np.float32))]
    ends = [onnx.helper.make_tensor_value_info(name, 1, ["n", size]) for name, size in (("x", 106), ("y", 2))]
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Gemm", ["x", "weights", "bias"], ["y"])], "old", ends[:1], ends[1:],
        [onnx.numpy_helper.from_array(value, name) for name, value in tensors],
    )  # fmt: skip
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)])
    stored = {"format": 1, "kind": "policy", "task": "avoid", "input": "senses-1", "actions": [[0, 1], [1, 0]]}
    onnx.helper.set_model_props(model, {"v2r": json.dumps(stored)})
    onnx.save(model, tmp_path / "old.onnx")
    sim = stage([box(11.2, 10, (0.05, 8), (0, 2.6), "wall")])
    commands = drive(sim, Pipeline(segmenter=None, policy=tmp_path / "old.onnx"), 6, lambda one: one.angular_rps)
    assert commands[10].linear_mps == 0.2 and commands[-1].angular_rps == 1
    assert 11.2 - sim.robots["x"][0] == pytest.approx(0.74, abs=0.1)  # where 4 exp(-free / 0.35) passes 1


def test_a_robot_that_gives_way_to_a_stream_of_people_keeps_facing_its_target(stage):
    walkers = [Mover(resample(np.array([[10.6, 11.0 + n], [10.6, 3]])), 0.6, once=True) for n in range(6)]
    sim = stage([box(14, 10, (0.4, 0.4), (0, 0.6), "box", thing=1)], walkers)
    sim.aim(0, 1)
    pipeline = Pipeline(task="follow", segmenter=None)
    pipeline.guide(target="box")
    commands = drive(sim, pipeline, 40, lambda command: command.reason == "at_target")
    assert commands[-1].reason == "at_target" and abs(sim.robots["yaw"][0]) < 1


def test_it_takes_the_corner_where_its_leader_vanished(stage):
    walls = [box(11, 11, (6, 0.05), (0, 2.6), "wall"), box(14, 15, (0.05, 8), (0, 2.6), "wall")]
    sim = stage(walls, [Mover(resample(np.array([[11.5, 10], [14.8, 10.2], [14.8, 14]])), 1.2, once=True)], "jackal")
    pipeline = Pipeline("jackal", task="follow", segmenter=None)
    pipeline.guide(target="person")
    reasons = set()
    for frame in range(250):
        rgb = sim.colour_and_depth(0, 160, 120)[0]
        labels = pipeline.guidance.apply(sim.labels(160, 120)[0], frame / 10, tuple(sim.odometry()[:, 0]), rgb)
        command = pipeline.safe_pilot.pilot.decide(labels, frame / 10)
        sim.step(np.array([[command.linear_mps, command.angular_rps]]))
        reasons.add(command.reason)
    assert "searching" in reasons and command.reason == "at_target" and sim.robots["y"][0] > 12


def test_someone_who_stood_in_the_blind_zone_is_waited_for_only_until_they_have_gone(stage):
    sim = stage(movers=[Mover(resample(np.array([[10.55, 10], [10.56, 10]])), 0.5, once=True)], robot="jackal")
    pipeline = Pipeline("jackal", segmenter=None, policy="rule")
    for frame in range(15):
        assert pipeline.drive(sim.labels(160, 120)[0], frame / 10, (0, 0, 0)).linear_mps == 0
    empty = stage(robot="jackal").labels(160, 120)[0]
    assert any(pipeline.drive(empty, frame / 10, (0, 0, 0)).linear_mps > 0 for frame in range(15, 60))
