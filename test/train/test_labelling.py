import json

import cv2
import numpy as np
import pytest

from v2r_nodes.cli.main import main
from v2r_nodes.core.labelled import FolderWriter, LabelledFolder
from v2r_nodes.core.vocabulary import FLOOR, PERSON, class_id

transformers = pytest.importorskip("transformers", reason="needs the train extra")

from v2r_nodes.train import labeller, labelling  # noqa: E402


def room(floor_row):
    rgb, labels = np.full((60, 80, 3), (200, 40, 40), np.uint8), np.full((60, 80), class_id("wall"), np.uint8)
    rgb[floor_row:], labels[floor_row:] = (40, 200, 40), FLOOR
    return rgb, labels


@pytest.fixture
def label(tmp_path, monkeypatch, capsys):
    """The real architecture, small and with random weights."""
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=1, mlp_ratio=1)
    transformers.set_seed(0)
    transformers.Dinov2Model(config).save_pretrained(tmp_path / "backbone")
    for name, value in {"BACKBONE": str(tmp_path / "backbone"), "_LAYERS": (1, 2), "_WIDTH": 16, "_BATCH": 2}.items():
        monkeypatch.setattr(labeller, name, value)
    monkeypatch.setattr(labelling, "_STEPS", 150)
    examples, people = FolderWriter(tmp_path / "examples"), FolderWriter(tmp_path / "people")
    for row in (15, 25, 35, 45, 30):
        examples.write(f"{len(list(tmp_path.glob('examples/images/*')))}", *room(row))
    people.write("one", room(30)[0], np.pad(np.ones((30, 10), np.uint8), ((10, 20), (35, 35))))
    (tmp_path / "frames").mkdir()
    cv2.imwrite(str(tmp_path / "frames/a.png"), room(20)[0][..., ::-1])

    def run(*words):
        status = main(["label", *map(str, words), "--examples", str(tmp_path / "examples"), "--json"])
        return status, json.loads(capsys.readouterr().out or "{}")

    return run


def test_frames_get_the_examples_classes_and_people_keep_theirs(label, tmp_path):
    status, report = label(tmp_path / "frames", "--people", tmp_path / "people", "--out", tmp_path / "out")
    assert (status, report["frames"]) == (0, 2)
    assert report["held_out"][str(tmp_path / "examples")]["floor_iou"] > 0.85
    folder = LabelledFolder(tmp_path / "out")
    assert (folder.read(0)[1][10:40, 35:45] == PERSON).all()
    assert np.mean(folder.read(1)[1] == room(20)[1]) > 0.85


def test_mistakes_write_nothing(label, tmp_path):
    assert label("--out", tmp_path / "out")[0] == 2
    assert label(tmp_path / "missing", "--out", tmp_path / "out")[0] == 2
    assert label(tmp_path / "frames", "--out", tmp_path / "frames")[0] == 2
    assert not (tmp_path / "out").exists()
    assert len(list((tmp_path / "frames").iterdir())) == 1
