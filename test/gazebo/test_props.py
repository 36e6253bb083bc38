import numpy as np
import pytest

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.profile import load_profile
from v2r_nodes.core.vocabulary import class_id
from v2r_nodes.gazebo.export import Exported
from v2r_nodes.gazebo.props import Props
from v2r_nodes.gazebo.sdf import tag


@pytest.mark.parametrize("seed", range(3))
def test_things_stand_apart_on_free_floor_and_none_is_labelled_as_floor(seed, room):
    given = room.model("Cafe-Table_2", "-19 11 1.4 0 0 0", "0.8 0.8 0.8", 1)
    given += room.model("lamp_floor", "-21 9 1.5 0 0 0", "0.2 0.2 1", 1)
    rng, scenery = np.random.default_rng(seed), Exported("cluttered_hallway", load_profile("generic"))
    world, contents = scenery.world(rng), [tag("model")]
    places = Props([room(given)]).furnish(contents, world, scenery, rng)

    columns, rows = (places / world.cell_m).astype(int).T
    assert len(places) == len(contents) - 1 > 5 and world.clearance_m[rows, columns].min() > 0.3
    assert np.sort(np.linalg.norm(places[:, None] - places, axis=2))[:, 1].min() > 1
    found = set()
    for prop in contents[1:]:
        (label,) = {int(element.text) - 1 for element in prop.iter("label")}
        assert label in (class_id("table"), class_id("obstacle"))
        assert all(model.findtext("static") == "true" for model in prop.iter("model"))
        if (own := prop.find("model/model")) is not None:
            found.add((own.get("name"), label, prop.findtext("model/pose")))
    assert found == {
        ("Cafe-Table_2", class_id("table"), "19 -11 -1 0 0 0"),
        ("lamp_floor", class_id("obstacle"), "21 -9 -1 0 0 0"),
    }


def test_a_file_without_furniture_is_refused(room, tmp_path):
    with pytest.raises(UserError, match="no solid model"):
        Props([room()])
    with pytest.raises(UserError, match="does not exist"):
        Props([tmp_path / "walker.DAE"])
