"""The segmenter's network: most of MobileNetV3-Large under a light top-down decoder.

The trunk's attributes are named as in timm, so that its ImageNet weights load without timm and torchvision.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from v2r_nodes.core.errors import UserError

BACKBONE = "timm/mobilenetv3_large_100.ra_in1k"
OUTPUT_STRIDE = 2
# Each block is (hidden channels, output channels, kernel, stride, squeezed channels). The original's last block is
# left out: it would take the file past 10 MB.
STAGES = (
    ((64, 24, 3, 2, 0), (72, 24, 3, 1, 0)),
    ((72, 40, 5, 2, 24), (120, 40, 5, 1, 32), (120, 40, 5, 1, 32)),
    ((240, 80, 3, 2, 0), (200, 80, 3, 1, 0), (184, 80, 3, 1, 0), (184, 80, 3, 1, 0)),
    ((480, 112, 3, 1, 120), (672, 112, 3, 1, 168)),
    ((672, 160, 5, 2, 168), (960, 160, 5, 1, 240)),
)


def _conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


def _unit(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, kernel, groups=groups), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, inputs, 3, groups=inputs), _unit(inputs, outputs))


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


def _unfolded(quarters: Tensor) -> Tensor:
    """`pixel_shuffle`, one axis at a time, which ONNX Runtime does three times as fast."""
    count, channels, rows, columns = map(int, quarters.shape)
    wide = quarters.reshape(-1, 2, rows * columns).transpose(1, 2).reshape(-1, 2, rows, 2 * columns)
    return wide.transpose(1, 2).reshape(count, channels // 4, 2 * rows, 2 * columns)


class _SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce, self.conv_expand = nn.Conv2d(channels, squeezed, 1), nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * functional.hardsigmoid(
            self.conv_expand(self.conv_reduce(functional.adaptive_avg_pool2d(x, 1)).relu())
        )


class _FirstBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv_dw, self.bn1 = _conv(channels, channels, 3, groups=channels), nn.BatchNorm2d(channels)
        self.conv_pw, self.bn2 = _conv(channels, channels), nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bn2(self.conv_pw(self.bn1(self.conv_dw(x)).relu_()))


class _Block(nn.Module):
    def __init__(self, inputs: int, shape: tuple[int, ...], activation: nn.Module) -> None:
        super().__init__()
        hidden, outputs, kernel, stride, squeezed = shape
        self.conv_pw, self.bn1 = _conv(inputs, hidden), nn.BatchNorm2d(hidden)
        self.conv_dw, self.bn2 = _conv(hidden, hidden, kernel, stride, hidden), nn.BatchNorm2d(hidden)
        self.se = _SqueezeExcite(hidden, squeezed) if squeezed else nn.Identity()
        self.conv_pwl, self.bn3 = _conv(hidden, outputs), nn.BatchNorm2d(outputs)
        # On a CPU, the gradients of these few kernels would cost more than the rest of a training step.
        self.conv_dw.requires_grad_(kernel == 3 and stride == 1)
        self.activation, self.residual = activation, stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(self.bn1(self.conv_pw(x)))
        if self.training and self.conv_dw.stride[0] == 2:  # The same result, with a far faster gradient on a CPU.
            y = functional.conv2d(y, self.conv_dw.weight, padding=self.conv_dw.padding, groups=y.shape[1])
            y = functional.avg_pool2d(y, 1, 2)
        else:
            y = self.conv_dw(y)
        y = self.activation(self.bn2(y))
        y = self.bn3(self.conv_pwl(self.se(y)))
        return x + y if self.residual else y


class Trunk(nn.Module):
    """Features at strides 4, 8, 16 and 32. The layers down to stride 4 stay as ImageNet left them: they are generic,
    and their large maps would take half of the training time."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = _conv(3, 16, 3, 2), nn.BatchNorm2d(16)
        self.blocks = nn.ModuleList([nn.Sequential(_FirstBlock(16))])
        channels = 16
        for index, shapes in enumerate(STAGES, start=1):
            stage = nn.Sequential()
            for shape in shapes:
                stage.append(_Block(channels, shape, nn.ReLU(inplace=True) if index < 3 else nn.Hardswish()))
                channels = shape[1]
            self.blocks.append(stage)
        for layer in self._frozen():
            layer.requires_grad_(False)

    def _frozen(self) -> list[nn.Module]:
        return [self.conv_stem, self.bn1, self.blocks[0], self.blocks[1]]

    def train(self, mode: bool = True) -> "Trunk":
        super().train(mode)
        for layer in self._frozen():
            layer.eval()
        return self

    def load_imagenet(self) -> None:
        try:
            weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        except OSError as error:
            raise UserError(f"{BACKBONE} did not download ({type(error).__name__}); check the network") from None
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, x: Tensor) -> list[Tensor]:
        maps = [functional.hardswish(self.bn1(self.conv_stem(x)))]
        for stage in self.blocks:
            maps.append(stage(maps[-1]))
        return [maps[2], maps[3], maps[5], maps[6]]


class Network(nn.Module):
    """Normalised pictures, with sides that divide by 32, to logits at half their size."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.scene = nn.Conv2d(160, 128, 1)
        self.from32, self.from16, self.from8, self.from4 = (
            _unit(160, 128),
            _unit(112, 128),
            _unit(40, 64),
            _unit(24, 32),
        )
        self.mix16 = nn.Sequential(_separable(128, 128), _separable(128, 64))
        self.mix8, self.mix4 = _separable(64, 32), _separable(32, 32)
        # Each cell at stride 4 scores its four quarters, which keeps chair legs that enlarging would lose.
        self.classify = nn.Conv2d(32, 4 * classes, 1)
        with torch.no_grad():
            self.classify.weight.mul_(0.1)

    def train(self, mode: bool = True) -> "Network":
        """Batch norms that were folded into their convolutions have no statistics left to follow."""
        super().train(mode)
        first = self.trunk.bn1
        if (first.running_var == 1 - first.eps).all():  # type: ignore[union-attr]
            for layer in self.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.eval()
        return self

    def forward(self, pictures: Tensor) -> Tensor:
        at4, at8, at16, at32 = self.trunk(pictures)
        x = self.from32(at32) + self.scene(functional.adaptive_avg_pool2d(at32, 1))
        x = self.mix16(_doubled(x) + self.from16(at16))
        x = self.mix8(_doubled(x) + self.from8(at8))
        x = self.mix4(_doubled(x) + self.from4(at4))
        return _unfolded(self.classify(x))
