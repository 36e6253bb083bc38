import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from v2r_nodes.cli.main import main


@pytest.fixture
def segment(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(["segment", *map(str, words), "--out", "out", "--json"])
        return status, json.loads(capsys.readouterr().out)

    return run


def picture(name, shape=(60, 100, 3)):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(cv2.imencode(Path(name).suffix, np.full(shape, 120, np.uint8))[1])
    return name


def test_pictures_folders_and_videos_give_labels_and_overlays_of_their_size(segment):
    video = cv2.VideoWriter("drive.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (100, 60))
    for _ in range(3):
        video.write(np.zeros((60, 100, 3), np.uint8))
    video.release()
    picture("my photos/alpha.PNG", (60, 100, 4))
    status, result = segment(picture("grey.jpg", (60, 100)), "my photos", "drive.avi")
    assert (status, result["frames"]) == (0, 5)
    for entry in result["files"]:
        labels = cv2.imread(entry["labels"], cv2.IMREAD_UNCHANGED)
        assert labels.shape == (60, 100)
        assert set(labels.flat) <= set(result["classes"].values())
        assert cv2.imread(entry["overlay"]).shape == (60, 100, 3)


def test_nothing_is_overwritten(segment):
    Path("out").mkdir()
    Path("out/a_overlay.png").write_text("mine")
    _, result = segment(picture("a.jpg"), picture("a.png"), picture("other/a.jpg"))
    assert [Path(entry["labels"]).name for entry in result["files"]] == [f"a-{n}_labels.png" for n in (2, 3, 4)]
    assert Path("out/a_overlay.png").read_text() == "mine"


def test_a_broken_picture_is_reported_and_the_rest_are_done(segment):
    picture("photos/b.jpg")
    Path("photos/a.jpg").write_text("no picture")
    status, result = segment("photos")
    assert (status, result["frames"]) == (1, 1)
    assert "a.jpg" in result["skipped"][0]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gone.jpg"], "gone.jpg"),
        (["gone.mp4"], "gone.mp4"),
        (["--split", "test"], "labelled"),
        (["--model", "x"], "x"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(segment, words, cause):
    status, result = segment(picture("a.jpg"), *words)
    assert status == 2
    assert cause in result["error"]
    assert not Path("out").exists()


def test_the_shipped_model_finds_the_floor_of_unseen_rooms(segment, data):
    _, result = segment(data / "nyuv2", "--split", "test")
    scores = result["scores"][str(data / "nyuv2")]
    assert scores["pictures"] == 654
    assert scores["floor_iou"] >= 0.75
    assert scores["false_floor"] < 0.02


def test_the_benchmark_reports_its_frames(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("v2r_nodes.cli.bench_segmenter.RUNS", 5)
    assert main(["bench", "segmenter", str(picture(tmp_path / "a.png")), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["frames"] == 5
    assert 0 < result["median_ms"] <= result["p99_ms"]


def test_a_phone_s_folder_is_read_whole_or_says_why_not_and_can_take_its_own_results(tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "wide.jpg"), np.zeros((64, 9248, 3), np.uint8))
    (tmp_path / "other.HEIC").write_bytes(b"ftypheic")
    for _ in range(2):
        assert main(["segment", str(tmp_path), "--out", str(tmp_path), "--json"]) == 1
        result = json.loads(capsys.readouterr().out)
        assert result["frames"] == 1 and ["convert it to JPEG" in line for line in result["skipped"]] == [True]
