import json
from itertools import islice

import cv2
import numpy as np
import pytest

from v2r_nodes.cli.main import main
from v2r_nodes.core.segmenter import Segmenter
from v2r_nodes.core.vocabulary import FLOOR, PERSON
from v2r_nodes.train.segmenter_augment import backlight, crop, widen
from v2r_nodes.train.segmenter_data import TrainingData
from v2r_nodes.train.segmenter_scenes import DRIVABLE, Pieces, plant_legs, populate, resurface, room
from v2r_nodes.train.segmenter_settings import CLASSES, Settings

torch = pytest.importorskip("torch", reason="needs the train extra")

from v2r_nodes.train import segmenter as trainer  # noqa: E402
from v2r_nodes.train import segmenter_checkpoint as checkpoints  # noqa: E402
from v2r_nodes.train.segmenter_network import Network, Trunk, _unfolded  # noqa: E402


def green_floor():
    rgb, labels = np.zeros((96, 128, 3), np.uint8), np.zeros((96, 128), np.uint8)
    rgb[50:, 20:, 1], labels[50:, 20:] = 255, FLOOR
    return rgb, labels


@pytest.fixture
def folder(tmp_path):
    """Its test picture is unreadable, so training fails if it so much as looks at it."""
    for kind, picture in zip(("images", "labels"), green_floor(), strict=True):
        (tmp_path / kind).mkdir()
        cv2.imwrite(str(tmp_path / kind / "a.png"), picture)
        (tmp_path / kind / "b.png").write_text("never read")
    (tmp_path / "classes.csv").write_text(f"id,name\n0,wall\n{FLOOR},floor\n")
    (tmp_path / "split.csv").write_text("name,split\na,train\nb,test\n")
    return tmp_path


@pytest.fixture
def train(folder, monkeypatch, capsys):
    monkeypatch.setattr(Trunk, "load_imagenet", lambda self: None)  # no download
    monkeypatch.setattr(trainer, "ROUND_STEPS", 2)

    def run(name, *words):
        quick = ["--steps", "4", "--batch", "2", "--renders", "0", "--precision", "float32", "--json"]
        status = main(["train", "segmenter", str(folder), "--out", str(folder / name), *quick, *map(str, words)])
        return status, json.loads(capsys.readouterr().out or "{}")

    return run


@pytest.mark.parametrize("start", ["imagenet", "indoor"])
def test_an_interrupted_run_resumes_to_the_same_model(train, folder, monkeypatch, start):
    def train(name, *words, train=train):
        return train(name, "--start-from", start, *words)

    status, report = train("whole.onnx")
    assert status == 0
    assert report["onnx_difference"] < 1e-3
    assert Segmenter(folder / "whole.onnx").classes == CLASSES["indoor"]

    def save_and_stop(*arguments, save=checkpoints.save):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save", save_and_stop)
        assert train("parts.onnx")[0] == 130
    assert "other seed" in train("parts.onnx", "--seed", 1)[1]["error"]
    label = next((folder / "labels").glob("a.*"))
    before = label.read_bytes()
    cv2.imwrite(str(label), np.roll(cv2.imread(str(label), cv2.IMREAD_UNCHANGED), 5, axis=0))
    assert "other labels" in train("parts.onnx")[1]["error"]
    label.write_bytes(before)
    assert "FOLDER/images" in train("taught.onnx", "--teacher", "indoor")[1]["error"]
    assert train("parts.onnx")[0] == 0
    assert (folder / "parts.onnx").read_bytes() == (folder / "whole.onnx").read_bytes()
    assert train("half.onnx", "--stop-at", 2)[0] == 0
    assert checkpoints.restore(folder / "half.safetensors", Network(len(CLASSES["indoor"])))[0] == 2
    assert train("further.onnx", "--start-from", folder / "whole.safetensors")[0] == 0


@pytest.mark.parametrize(("file", "cause"), [("m.onnx", "never overwritten"), ("m.safetensors", "not a checkpoint")])
def test_existing_files_are_kept(train, folder, file, cause):
    (folder / file).write_text("mine")
    assert cause in train("m.onnx")[1]["error"]
    assert (folder / file).read_text() == "mine"


@pytest.mark.parametrize(
    "words",
    [
        ("--steps", -1),
        ("--scene", "moon"),
        ("--weights", 1, 2),
        ("--renders", "nan"),
        ("--threads", 0),
        ("--renders", 0.9),
    ],
)
def test_impossible_settings_are_refused_by_name(train, words):
    assert words[0][2:] in train("m.onnx", *words)[1]["error"]


def test_the_fast_strided_convolution_equals_the_plain_one():
    block, features = Network(2).trunk.blocks[2][0].eval(), torch.randn(1, 24, 16, 16)
    plain = block(features)
    block.training = True  # its layers stay as they are
    torch.testing.assert_close(block(features), plain)


def test_a_seed_fixes_the_pictures(folder):
    data = TrainingData([folder], [1], folder)
    first, again, other = (
        np.stack([rgb for rgb, _ in islice(data.stream(s, (64, 64), Settings(renders=0)), 60)]) for s in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_labels_move_with_their_pixels():
    rng, pieces = np.random.default_rng(0), Pieces()
    pieces.add_person(np.full((40, 12, 3), (255, 0, 0), np.uint8), np.ones((40, 12), bool))
    people = 0
    for _ in range(50):
        scene = crop(rng, green_floor(), (128, 96), smallest=0.4)
        populate(rng, scene, pieces, share=1)
        rgb, labels = widen(rng, scene)
        assert np.mean((labels == FLOOR) & (rgb[..., 1] < 100)) < 0.005
        assert np.mean((labels == PERSON) & (rgb[..., 0] == 0) & (rgb[..., 1] > 100)) < 0.005
        people += (labels == PERSON).any()
    assert people > 25


def test_planted_legs_change_only_what_they_label_and_backlight_moves_nothing():
    rng = np.random.default_rng(0)
    for _ in range(30):
        before = room(rng, Pieces(), (128, 96), close=False)
        rgb, labels = before[0].copy(), before[1].copy()
        plant_legs(rng, (rgb, labels))
        legs = labels != before[1]
        assert (rgb == before[0])[~legs].all() and not DRIVABLE[labels[legs]].any()
        assert legs.any() == (DRIVABLE[before[1]].sum() >= 2000)
        lit = backlight(rng, (rgb, labels))
        assert (lit.shape, lit.dtype) == (rgb.shape, rgb.dtype) and (lit != rgb).any()


def test_a_missed_leg_costs_more_than_as_many_pixels_of_a_wall():
    targets = torch.zeros((1, 8, 64), dtype=torch.long)
    targets[..., 10:12] = targets[..., 40:] = 1
    costs = []
    for missed in (slice(10, 12), slice(40, 42)):
        said = targets.clone()
        said[..., missed] = 0
        costs.append(trainer.loss(8 * torch.stack([1 - said, said], 1).float(), targets, drivable=1))
    assert costs[0] > 2 * costs[1]


def test_the_scores_unfold_as_a_pixel_shuffle():
    quarters = torch.randn(2, 12, 3, 5)
    assert torch.equal(_unfolded(quarters), torch.pixel_shuffle(quarters, 2))


def test_made_up_rooms_have_floor_only_below_their_walls():
    rng = np.random.default_rng(0)
    floors = {
        close: np.stack([DRIVABLE[room(rng, Pieces(), (64, 48), close)[1]] for _ in range(80)]) for close in (0, 1)
    }
    assert all(np.all(floor[:, 1:] >= floor[:, :-1]) for floor in floors.values())
    assert floors[0].mean() > 0.25
    assert np.mean(~floors[1].any(axis=(1, 2))) > 0.3


def test_new_surfaces_keep_the_labels_and_the_people():
    rng, (rgb, labels) = np.random.default_rng(0), green_floor()
    rgb[10:70, 40:60], labels[10:70, 40:60] = (200, 10, 90), PERSON
    covered = [resurface(rng, (rgb, labels), Pieces()) for _ in range(20)]
    assert all((same == labels).all() and (new[12:68, 42:58] == (200, 10, 90)).all() for new, same in covered)
    assert len({tuple(new[90, 100]) for new, _ in covered}) > 5


def test_a_shipped_model_comes_back_into_torch_unchanged():
    shipped, network = Segmenter("indoor"), Network(len(CLASSES["indoor"]))
    checkpoints.load_exported(shipped.path, network)
    rgb = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), trainer.SIZE)
    logits = network.train()(trainer.normalised([rgb, rgb // 2]))[0].detach().numpy()
    np.testing.assert_allclose(logits, shipped.logits(rgb), atol=2e-3)


def test_fine_tuning_learns_a_strange_floor_and_reports_before_and_after(train, folder):
    rng = np.random.default_rng(0)
    (folder / "split.csv").unlink()
    for name in "abcdefghij":
        rgb, labels = np.full((96, 128, 3), 200, np.uint8), np.zeros((96, 128), np.uint8)
        edge = rng.integers(35, 60)
        rgb[edge:], labels[edge:] = rng.integers(0, 2, (96, 16, 3)).repeat(8, 1)[edge : edge + 1] * 255, FLOOR
        cv2.imwrite(str(folder / "images" / f"{name}.png"), rgb)
        cv2.imwrite(str(folder / "labels" / f"{name}.png"), labels)
    report = train("mine.onnx", "--steps", 20, "--batch", 4, "--halls", 0)[1]
    before, after = (report[key][str(folder)] for key in ("before", "held_out"))
    assert after["pictures"] == 2 and before["floor_iou"] < 0.5 and after["floor_iou"] > 0.8


def test_frames_without_labels_need_a_teacher(tmp_path, data, capsys):
    for path in sorted((data / "sequences" / "tqb_library").iterdir())[:10]:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    words = ["train", "segmenter", str(tmp_path), "--out", str(tmp_path / "runs" / "m.onnx"), "--json"]
    words += ["--steps", "2", "--batch", "2", "--renders", "0"]
    assert main(words) == 2 and "--teacher" in capsys.readouterr().out
    assert main([*words, "--teacher", "indoor"]) == 0
    assert json.loads(capsys.readouterr().out)["held_out"][str(tmp_path)]["floor_iou"] > 0.8
