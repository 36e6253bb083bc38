import cv2
import numpy as np
import pytest

from v2r_nodes.core.class_names import UNLABELLED, nearest_classes
from v2r_nodes.core.errors import UserError
from v2r_nodes.core.label_scores import LabelScores, describe_scores
from v2r_nodes.core.labelled import LabelledFolder
from v2r_nodes.core.vocabulary import class_ids

FLOOR, RUG, WALL, CHAIR, OBSTACLE = class_ids("floor rug wall chair obstacle")


@pytest.fixture
def folder(tmp_path):
    for kind, picture in (("images", np.zeros((1, 4, 3), np.uint8)), ("labels", np.uint8([[0, 1, 2, 3]]))):
        (tmp_path / kind).mkdir()
        for name in "ab":
            cv2.imwrite(str(tmp_path / kind / f"{name}.png"), picture)
    (tmp_path / "classes.csv").write_text("id,name\n0,unlabelled\n1,floor\n2,floor mat\n3,gizmo\n")
    (tmp_path / "split.csv").write_text("name,split\na,train\nb,test\n")
    return tmp_path


@pytest.mark.parametrize(("third", "background"), [("chair", OBSTACLE), ("wall", UNLABELLED)])
def test_background_is_not_floor_unless_walls_have_labels_of_their_own(folder, third, background):
    (folder / "classes.csv").write_text(f"id,name\n0,Background\n1,floor\n2,{third}\n3,void\n")
    assert LabelledFolder(folder).read(0)[1][0, [0, 1, 3]].tolist() == [background, FLOOR, UNLABELLED]


def test_a_split_is_read_in_the_vocabulary(folder):
    test = LabelledFolder(folder, "test")
    assert [image.name for image, _ in test.pairs] == ["b.png"]
    assert test.read(0)[1].tolist() == [[UNLABELLED, FLOOR, RUG, OBSTACLE]]
    assert test.unmapped == ["gizmo"]
    assert len(LabelledFolder(folder).pairs) == 2


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_from_a_spreadsheet_reads_the_same(folder, delimiter):
    text = '\ufeffName, ID\r\nUnlabelled,0\r\n\r\n FLOOR ,1\r\n"Floor-Mat", 2\r\ngizmo,3\r\n,\r\n'
    (folder / "classes.csv").write_bytes(text.replace(",", delimiter).encode())
    assert LabelledFolder(folder).read(0)[1].tolist() == [[UNLABELLED, FLOOR, RUG, OBSTACLE]]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("classes.csv", "id,name\n0,\n", "both values"),
        ("classes.csv", "", "first line id,name"),
        ("classes.csv", "id,name\n0,floor\n0,wall\n", "repeated"),
        ("classes.csv", "id,name\n0,floor\n", "holds id 1"),
        ("split.csv", "name,split\nb,train\nb,test\n", "twice"),
        ("split.csv", "name,split\nc,test\n", "lacks 'c'"),
        ("split.csv", "name,split\nb,val\n", "unknown split"),
        ("labels/b.png", "", "8-bit grey"),
        ("labels/b.png", np.zeros((1, 4, 3), np.uint8), "8-bit grey"),
        ("labels/b.png", np.zeros((2, 4), np.uint8), "differs in size"),
        ("images/b.jpg", np.zeros((1, 4), np.uint8), "share a name"),
    ],
)
def test_a_fault_is_named(folder, file, content, cause):
    if isinstance(content, str):
        (folder / file).write_text(content)
    else:
        cv2.imwrite(str(folder / file), content)
    with pytest.raises(UserError, match=cause):
        LabelledFolder(folder, "test").read(0)


def test_a_class_that_a_model_lacks_falls_to_its_kind_or_role():
    table = nearest_classes(["floor", "wall", "chair", "obstacle"])
    assert table[class_ids("road window armchair bed chair")].tolist() == [FLOOR, WALL, CHAIR, OBSTACLE, CHAIR]


def test_scores_agree_with_counting_pixels():
    rng = np.random.default_rng(0)
    truth = rng.choice(np.uint8([FLOOR, RUG, WALL, CHAIR, UNLABELLED]), (6, 20, 30))
    given = rng.choice(np.uint8([FLOOR, RUG, WALL, CHAIR]), (6, 10, 15))
    scores = LabelScores(["floor", "rug", "wall", "chair", "sofa"])
    for pair in zip(given, truth, strict=True):
        scores.add(*pair)
    given, truth = given.repeat(2, 1).repeat(2, 2)[truth != UNLABELLED], truth[truth != UNLABELLED]
    said, true = np.isin(given, [FLOOR, RUG]), np.isin(truth, [FLOOR, RUG])
    summary = scores.summary()
    assert summary["floor_iou"] == pytest.approx((said & true).sum() / (said | true).sum(), abs=1e-4)
    assert summary["false_floor"] == pytest.approx(said[~true].mean(), abs=1e-4)
    said, true = given == CHAIR, truth == CHAIR
    assert summary["class_iou"]["chair"] == pytest.approx((said & true).sum() / (said | true).sum(), abs=1e-4)
    assert "sofa none" in describe_scores(summary)
