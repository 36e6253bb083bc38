import json

import cv2
import numpy as np
import pytest

from v2r_nodes import Pipeline, class_id
from v2r_nodes.cli.main import main
from v2r_nodes.core.class_names import DATA_SETS, vocabulary_name
from v2r_nodes.core.segmenter import Segmenter

torch = pytest.importorskip("torch", reason="needs the train extra")
transformers = pytest.importorskip("transformers", reason="needs the train extra")

from v2r_nodes.train.class_list import read_class_list  # noqa: E402

# The names in ADE20K models' configurations that differ from the vocabulary's.
ADE = {7: "bed ", 8: "windowpane", 40: "base", 55: "case", 89: "television receiver", 105: "conveyer belt"}
ADE |= {116: "minibike", 138: "ashcan"}
ADE_NAMES = [ADE.get(index, name.replace("_", " ")) for index, name in enumerate(DATA_SETS["ade20k"])]


@pytest.fixture
def v2r_import(tmp_path, capsys):
    def run(source, *words, out="out.onnx"):
        status = main(["import", str(source), "--out", str(tmp_path / out), "--json", *map(str, words)])
        result = json.loads(capsys.readouterr().out)
        assert (status == 0) == ("error" not in result)
        return result

    return run


class ByColour(torch.nn.Module):
    """Red is a person, green the floor and blue a class with no place in the vocabulary."""

    def __init__(self, channels_last, output, bgr):
        super().__init__()
        self.channels_last, self.output, self.bgr = channels_last, output, bgr

    def forward(self, x):
        x = (x.permute(0, 3, 1, 2) if self.channels_last else x).float()
        scores = 6 * torch.nn.functional.avg_pool2d(x.flip(1) if self.bgr else x, 2)
        if self.output == "ids":
            return scores.argmax(1)
        if self.output == "enlarged":
            return torch.nn.functional.interpolate(scores, scale_factor=2.0, mode="bilinear")
        scores = scores.softmax(1) if self.output == "shares" else scores
        return scores.permute(0, 2, 3, 1) if self.channels_last else scores


def save_by_colour(folder, channels_last=False, output="logits", dtype=torch.float32, bgr=False, **options):
    example = torch.zeros((1, 48, 64, 3) if channels_last else (1, 3, 48, 64), dtype=dtype)
    module = ByColour(channels_last, output, bgr)
    torch.onnx.export(module, (example,), folder / "theirs.onnx", input_names=["x"], dynamo=False, **options)
    (folder / "classes.txt").write_text("Pedestrian\nfloor, flooring\nunicorn\n")
    return folder / "theirs.onnx", "--classes", folder / "classes.txt"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(
    ("output", "dtype", "bgr"),
    [("logits", "float32", True), ("shares", "float32", False), ("ids", "uint8", True), ("enlarged", "float16", False)],
)
def test_every_layout_gives_the_same_labels(v2r_import, tmp_path, channels_last, output, dtype, bgr):
    words = save_by_colour(tmp_path, channels_last, output, getattr(torch, dtype), bgr)
    result = v2r_import(*words, "--normalise", "ImageNet", *["--bgr"] * bgr)
    assert result["unmapped"] == ["unicorn"] and result["agreement"] > 0.995
    stripes = np.eye(3, dtype=np.uint8).repeat(100, 0)[None].repeat(150, 0) * 255
    labels = Segmenter(tmp_path / "out.onnx")(stripes)
    assert labels.shape == (32, 64)
    assert labels[16, [8, 32, 56]].tolist() == [class_id(name) for name in ("person", "floor", "obstacle")]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_what_a_file_does_not_say_is_asked_for_and_nothing_is_overwritten(v2r_import, tmp_path):
    words = save_by_colour(tmp_path, dynamic_axes={"x": {0: "n", 2: "h", 3: "w"}})
    assert "--classes and --size and --normalise" in v2r_import(words[0])["error"]
    known = ["--size", "80x60", "--normalise", "unit"]
    assert "19 classes" in v2r_import(words[0], "--classes", "cityscapes", *known)["error"]
    assert "ONNX" in v2r_import(words[2], *words[1:], *known)["error"]
    assert not (tmp_path / "out.onnx").exists()
    assert v2r_import(*words, *known)["width"] == 80
    assert "never overwritten" in v2r_import(*words, *known)["error"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffWall \r\nfloor\r\n\r\n"),
        ("a.CSV", "ID;Name\r\n1;floor\r\n0;wall\r\n"),
        ("a.json", '["wall", "floor"]'),
        ("config.json", '{"id2label": {"1": "floor", "0": "wall"}}'),
    ],
)
def test_class_lists_as_publishers_write_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert [vocabulary_name(one) for one in read_class_list(str(tmp_path / name))] == ["wall", "floor"]


def test_every_name_of_ade20k_and_cityscapes_has_its_place():
    assert [vocabulary_name(name) for name in ADE_NAMES] == list(DATA_SETS["ade20k"])
    assert all(map(vocabulary_name, DATA_SETS["cityscapes"]))
    long = {
        "earth, ground": "earth",
        "screen door, screen": "screen_door",
        "coffee;table;cocktail;table": "coffee_table",
    }
    assert {name: vocabulary_name(name) for name in long} == long and vocabulary_name("target") is None


def architecture(name, **labels):
    """The real architectures, small and with random weights."""
    t = transformers
    if name == "segformer":
        return t.SegformerForSemanticSegmentation(t.SegformerConfig(depths=[1] * 4, decoder_hidden_size=32, **labels))
    if name == "deeplab":
        return t.MobileNetV2ForSemanticSegmentation(
            t.MobileNetV2Config(depth_multiplier=0.35, output_stride=8, **labels)
        )
    stages = [f"stage{n}" for n in range(1, 5)]
    backbone = t.ConvNextConfig(hidden_sizes=[8, 16, 24, 32], depths=[1] * 4, out_features=stages)
    config = t.UperNetConfig(backbone_config=backbone, hidden_size=16, auxiliary_in_channels=24, **labels)
    return t.UperNetForSemanticSegmentation(config)


@pytest.mark.parametrize("name", ["segformer", "upernet", "deeplab"])
def test_a_hugging_face_folder_gives_what_torch_gives_and_drives(v2r_import, tmp_path, name):
    torch.manual_seed(0)
    network = architecture(name, id2label=dict(enumerate(ADE_NAMES)))
    with torch.no_grad():
        for _ in range(30):  # Batch norms settle, or deep random layers give the same for every picture.
            network.train()(pixel_values=torch.randn(2, 3, 64, 64))
    network.eval().save_pretrained(tmp_path / "hub")
    mean, std = [0.5, 0.4, 0.3], [0.2, 0.25, 0.3]
    about = {"size": {"height": 128, "width": 160}, "image_mean": mean, "image_std": std}
    (tmp_path / "hub" / "preprocessor_config.json").write_text(json.dumps(about))
    result = v2r_import(tmp_path / "hub")
    assert result["unmapped"] == [] and len(result["classes"]) == 150
    rgb = cv2.resize(np.random.default_rng(1).integers(0, 256, (9, 12, 3), np.uint8), (160, 128))
    expected = network(pixel_values=torch.tensor((rgb / 255 - mean) / std).permute(2, 0, 1)[None].float()).logits[0]
    got = np.array([cv2.resize(one, expected.shape[:0:-1]) for one in Segmenter(tmp_path / "out.onnx").logits(rgb)])
    assert np.abs(got - expected.detach().numpy()).max() < 0.01 * expected.std((1, 2)).max().item()
    assert Pipeline(segmenter=tmp_path / "out.onnx").step(rgb, 0.0).reason


def test_pickled_untrained_and_floorless_models_are_refused(v2r_import, tmp_path):
    network = architecture("segformer", num_labels=3)
    network.save_pretrained(tmp_path / "nameless")
    assert "never move" in v2r_import(tmp_path / "nameless", "--size", "64x64")["error"]
    network.segformer.save_pretrained(tmp_path / "trunk")
    assert "no trained weights" in v2r_import(tmp_path / "trunk")["error"]
    (tmp_path / "trunk" / "model.safetensors").rename(tmp_path / "trunk" / "pytorch_model.bin")
    assert "could run code" in v2r_import(tmp_path / "trunk")["error"]
