"""Reading users' SDF worlds. None of this needs Gazebo."""

import numpy as np
import pytest
import trimesh

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import load_profile
from v2r_nodes.core.vocabulary import class_id
from v2r_nodes.gazebo.scenery import find_scenery
from v2r_nodes.gazebo.sdf import document
from v2r_nodes.gazebo.sdf_file import SdfFile
from v2r_nodes.gazebo.solids import Solids

ROBOT = load_profile("generic")
MESH = '<model name="m"><link name="l"><collision name="c"><geometry><mesh><uri>{}</uri></mesh></geometry></collision></link></model>'  # noqa: E501


def starts(path, **options):
    scenery = find_scenery(path, ROBOT, **options)
    return scenery.world(np.random.default_rng(0)).starts[:, :2] + scenery.origin[:2], scenery


@pytest.mark.parametrize("seed", range(4))
def test_starts_are_indoors_and_clear_of_everything(room, seed):
    rng = np.random.default_rng(seed)
    centre, yaw, size = rng.uniform((-21, 9.5), (-19, 10.5)), rng.uniform(0, 3), rng.uniform(0.3, 1.5, 2)
    crate = room.model("crate", f"{centre[0]} {centre[1]} 2 0 0 {yaw}", f"{size[0]} {size[1]} 2", 3)
    points, scenery = starts(room(crate), truth=True)
    local = (points - centre) @ np.array([[np.cos(yaw), -np.sin(yaw)], [np.sin(yaw), np.cos(yaw)]])
    assert len(points) > 100 and scenery.origin[2] == pytest.approx(1)
    assert np.hypot(*(abs(local) - size / 2).clip(0).T).min() > ROBOT.radius_m + 0.15
    assert (abs(points - (-20, 10)) < np.array([3, 2]) - ROBOT.radius_m - 0.15).all()


def test_a_file_saved_on_windows_gives_the_same_plan(room):
    plain, other = room(), room('<gui gz:undeclared="1"/><!-- Küche -->', name="ROOM.WORLD")
    other.write_bytes(b"\xef\xbb\xbf\r\n" + other.read_bytes().replace(b"\n", b"\r\n"))
    assert np.array_equal(starts(plain)[0], starts(other)[0])


def test_includes_frames_and_meshes_are_put_where_gazebo_puts_them(room, tmp_path, monkeypatch):
    folder = tmp_path / "my models/crate"
    folder.mkdir(parents=True)
    trimesh.creation.box((2, 1, 1)).export(folder / "crate.stl")
    (folder / "model.config").write_text('<model><sdf version="1.9">crate.sdf</sdf></model>')
    (folder / "crate.sdf").write_text(f"<sdf>{MESH.format('model://crate/crate.stl')}</sdf>")
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", str(folder.parent))
    world = SdfFile(
        room(
            '<frame name="f"><pose degrees="true">-20 10 1.5 0 0 90</pose></frame>'
            '<include><uri>model://crate</uri><name>mine</name><pose relative_to="f">0.5 0 0 0 0 0</pose></include>'
        )
    ).world
    ((_, triangles),) = Solids(world).of(world.find("model[@name='mine']"))
    assert triangles.min(axis=(0, 1)) == pytest.approx((-20.5, 9.5, 1))
    assert triangles.max(axis=(0, 1)) == pytest.approx((-19.5, 11.5, 2))


def test_a_fuel_model_is_taken_from_the_cache_and_never_fetched(room, tmp_path, monkeypatch):
    monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(tmp_path))
    path = room("<include><uri>https://fuel.example.invalid/1.0/Owner/models/Big Crate</uri></include>")
    with pytest.raises(UserError, match="Big Crate.*nothing is downloaded"):
        SdfFile(path)
    cached = tmp_path / "fuel.example.invalid/owner/models/big crate/2"
    cached.mkdir(parents=True)
    (cached / "model.sdf").write_text(f"<sdf>{room.model('crate', '0 0 0 0 0 0', '1 1 1', 3)}</sdf>")
    assert SdfFile(path).world.find("model[@name='crate']") is not None


def test_our_systems_replace_the_users_and_the_file_is_unchanged(room, tmp_path):
    path = room('<physics name="p"/><plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>')
    before, scenery = path.read_bytes(), find_scenery(path, ROBOT)
    text = document(scenery.elements(scenery.world(None), tmp_path, True)).decode()
    assert text.count("<physics") == text.count("systems::Physics") == 1 and "<light" in text
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"extra": MESH.format("meshes/sofa.dae")}, "meshes/sofa.dae.*not on this computer"),
        ({"extra": MESH.format("my room.sdf")}, "'m' cannot be read"),
        ({"extra": "<include><uri>model://chair</uri></include>"}, "model://chair"),
        ({"extra": "<include><uri>my room.sdf</uri></include>"}, "includes itself"),
        ({"extra": "<projector><texture>https://example.invalid/a.png</texture></projector>"}, "nothing is downloaded"),
        ({"extra": "<model>"}, "not well-formed.*line"),
        ({"extra": '<model name="v2r_robot"/>'}, "rename the model"),
        ({"extra": '<actor name="walker"/>'}, "no label on walker"),
        ({"walls": 0}, "no label on end-1, side-1"),
        ({"floor": 7}, "'floor', does not stand for a floor"),
    ],
)
def test_a_bad_world_is_refused_by_name(room, options, message):
    with pytest.raises(UserError, match=message):
        find_scenery(room(**options), ROBOT, truth=True)


def test_a_world_without_a_floor_or_too_large_is_refused(room, tmp_path):
    (tmp_path / "void.sdf").write_text('<sdf version="1.9"><world name="w"/></sdf>')
    with pytest.raises(UserError, match="no flat floor"):
        find_scenery(tmp_path / "void.sdf", ROBOT)
    with pytest.raises(UserError, match="over the limit"):
        find_scenery(room(room.model("far", "9000 0 1.5 0 0 0", "1 1 1", 3)), ROBOT)


def test_labels_are_needed_only_for_truth_and_can_be_mapped(room):
    assert len(starts(room(walls=0, floor=0))[0])
    scenery = find_scenery(room(floor=7), ROBOT, truth=True, label_map="7: Rug, 2:door")
    assert scenery.classes(None)[[7, 2, 9]].tolist() == [class_id(name) for name in ("rug", "door", "obstacle")]
    with pytest.raises(UserError, match="not a label from 1 to 255"):
        find_scenery(room(), ROBOT, label_map="300:floor")
