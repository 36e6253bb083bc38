"""The one decoder for camera frames, from topics and files alike. It gives cv_bridge's pixels without needing it."""

import struct
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from v2r_nodes.core.errors import UserError

Rgb = NDArray[np.uint8]
MAX_SIDE_PX = 8192
JPEG_FORMAT = "rgb8; jpeg compressed bgr8"  # as image_transport marks its own

# Encoding: sample type, samples per pixel, and OpenCV's conversion to RGB.
_PACKED: dict[str, tuple[str, int, int | None]] = {
    f"{name}{8 * size}": (f"u{size}", channels, conversion)
    for size in (1, 2)
    for name, channels, conversion in [
        ("rgb", 3, None),
        ("bgr", 3, cv2.COLOR_BGR2RGB),
        ("rgba", 4, cv2.COLOR_RGBA2RGB),
        ("bgra", 4, cv2.COLOR_BGRA2RGB),
        ("mono", 1, cv2.COLOR_GRAY2RGB),
        # ROS names a Bayer pattern from its first row and column, OpenCV from its second.
        ("bayer_rggb", 1, cv2.COLOR_BayerBG2RGB),
        ("bayer_bggr", 1, cv2.COLOR_BayerRG2RGB),
        ("bayer_gbrg", 1, cv2.COLOR_BayerGR2RGB),
        ("bayer_grbg", 1, cv2.COLOR_BayerGB2RGB),
    ]
}
_PACKED["8uc1"] = _PACKED["mono8"]
_PACKED["uyvy"] = _PACKED["yuv422"] = ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)
_PACKED["yuyv"] = _PACKED["yuv422_yuy2"] = ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)
_PLANAR = ("nv12", "nv21", "nv24")
_DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1")
ENCODINGS = (*_PACKED, *_PLANAR)


class BadFrame(UserError):
    """A frame that cannot be decoded."""


class DepthImage(BadFrame):
    """A frame that holds distances instead of colours."""

    def __init__(self, encoding: str) -> None:
        super().__init__(f"this is a depth image ({encoding}); set image_topic to the camera's colour topic")


def decode_message(message: Any) -> Rgb:
    """Anything with the fields of an Image or a CompressedImage, as RGB."""
    if hasattr(message, "format"):
        return decode_compressed(message.data, message.format)
    return decode_raw(message.data, message.encoding, message.width, message.height, message.step, message.is_bigendian)


def decode_raw(data: Any, encoding: str, width: int, height: int, step: int, is_bigendian: bool | int = False) -> Rgb:
    """The fields of a sensor_msgs/Image as RGB. Plain rgb8 is not copied: the result shares `data`'s memory."""
    name = encoding.strip().lower()
    if name in _DEPTH:
        raise DepthImage(encoding)
    if name in ("8uc3", "8uc4"):
        raise BadFrame(f"the encoding {encoding} does not say which channel is red; publish it as bgr8 or rgb8")
    if name not in ENCODINGS:
        raise BadFrame(f"the encoding {encoding[:40]!r} is not a picture's; have the driver publish rgb8, YUV or Bayer")
    check_size(width, height)
    if name in _PLANAR:
        return _from_planes(np.frombuffer(data, np.uint8), name, width, height, step)
    sample, channels, conversion = _PACKED[name]
    if channels == 2 and width % 2:
        raise BadFrame(f"a {encoding} frame must have an even width, not {width}; check the camera driver")
    dtype = np.dtype((">" if is_bigendian else "<") + sample)
    rows = unpadded_rows(data, width * channels * dtype.itemsize, height, step)
    pixels = rows.view(dtype).astype(sample, copy=False)
    return _to_rgb8(pixels.reshape(height, width, channels), conversion)


def decode_compressed(data: Any, format: str = "") -> Rgb:
    """The fields of a sensor_msgs/CompressedImage as RGB."""
    original = format.split(";")[0].strip().lower()  # image_transport writes "rgb8; jpeg compressed bgr8"
    if original in _DEPTH or "compresseddepth" in format.lower():
        raise DepthImage(format[:60])
    pixels = decode_file(bytes(data), cv2.IMREAD_UNCHANGED)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise DepthImage(str(pixels.dtype))
    if pixels.ndim == 3:
        return _to_rgb8(pixels, cv2.COLOR_BGRA2RGB if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB)
    mosaic = original.startswith("bayer") and original in _PACKED
    return _to_rgb8(pixels, _PACKED[original if mosaic else "mono8"][2])


def decode_file(data: bytes, flags: int, most_px: int = MAX_SIDE_PX) -> NDArray[Any]:
    """`cv2.imdecode`, but a picture that is too large or cut short is refused before it is unpacked."""
    if data.startswith(b"\x89PNG") and len(data) >= 24:
        width, height = struct.unpack_from(">II", data, 16)
        check_size(width, height, most_px)
    elif data.startswith(b"\xff\xd8"):
        _check_jpeg(data, most_px)
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise BadFrame("the picture is damaged or of an unknown format; use JPEG or PNG")
    check_size(pixels.shape[1], pixels.shape[0], most_px)
    return pixels


def encode_jpeg(rgb: Rgb, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def check_frame(rgb: object) -> None:
    if not isinstance(rgb, np.ndarray):
        raise UserError(f"a frame must be a NumPy array, not {type(rgb).__name__}; convert it with numpy.asarray")
    if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise UserError(f"a frame must have the shape (height, width, 3), not {rgb.shape}; convert it to RGB")
    if rgb.dtype != np.uint8:
        raise UserError(f"a frame must be uint8, not {rgb.dtype}; scale it to 0..255 and convert it")


def check_size(width: int, height: int, most_px: int = MAX_SIDE_PX) -> None:
    if not (0 < width <= most_px and 0 < height <= most_px):
        raise BadFrame(f"the picture is {width}x{height}; choose a size of 1 to {most_px} pixels a side")


def unpadded_rows(data: Any, row_bytes: int, height: int, step: int) -> NDArray[np.uint8]:
    """`height` rows of `row_bytes` each, which start `step` bytes apart in `data`."""
    buffer = np.frombuffer(data, np.uint8)
    step = step or row_bytes  # Hand-written publishers often leave it at zero.
    # Surplus data is refused too: it means that the size or encoding is wrong, and the picture would be scrambled.
    if step < row_bytes or not step * (height - 1) + row_bytes <= buffer.size < step * (height + 1):
        raise BadFrame(
            f"{buffer.size} bytes with a step of {step} are not {height} rows of {row_bytes} bytes;"
            " check the camera driver"
        )
    return np.ndarray((height, row_bytes), np.uint8, buffer, strides=(step, 1)).ravel().reshape(height, row_bytes)


def _to_rgb8(pixels: Any, conversion: int | None) -> Rgb:
    # Colour first and depth second, as in cv_bridge: the other order rounds Bayer frames differently.
    if conversion is not None:
        try:
            pixels = cv2.cvtColor(pixels, conversion)
        except cv2.error:
            raise BadFrame(f"OpenCV cannot convert {pixels.shape} samples; check the camera driver") from None
    return pixels if pixels.itemsize == 1 else cv2.convertScaleAbs(pixels, alpha=255 / 65535)


def _from_planes(data: NDArray[np.uint8], name: str, width: int, height: int, step: int) -> Rgb:
    """A plane of brightness, then one of interleaved colour: at full size in nv24, and halved both ways otherwise."""
    full = name == "nv24"
    if not full and (width % 2 or height % 2):
        raise BadFrame(f"an {name} frame must have even sides, not {width}x{height}; check the camera driver")
    step = step or width
    if data.size == step * height:  # Some drivers count both planes in `step`, others only the first.
        step = step // 3 if full else step * 2 // 3
    if not full:
        planes = unpadded_rows(data, width, height * 3 // 2, step)
        return _to_rgb8(planes, cv2.COLOR_YUV2RGB_NV12 if name == "nv12" else cv2.COLOR_YUV2RGB_NV21)
    luma = unpadded_rows(data[: step * height], width, height, step)
    chroma = unpadded_rows(data[step * height :], 2 * width, height, 2 * step)
    # OpenCV reads no video-range 4:4:4, so each pixel goes through its 4:2:2 decoder as a pair of twins.
    twins = np.dstack([luma, chroma[:, 0::2], luma, chroma[:, 1::2]]).reshape(height, 2 * width, 2)
    return np.ascontiguousarray(_to_rgb8(twins, cv2.COLOR_YUV2RGB_YUY2)[:, ::2])


def _check_jpeg(data: bytes, most_px: int) -> None:
    """Walk the segments up to the scan. libjpeg paints what is missing grey, and that could pass for floor."""
    at = 2
    while at + 9 <= len(data) and data[at] == 0xFF and data[at + 1] != 0xDA:
        if data[at + 1] in (0xC0, 0xC1, 0xC2):
            height, width = struct.unpack_from(">HH", data, at + 5)
            check_size(width, height, most_px)
        at += 1 if data[at + 1] == 0xFF else 2 + struct.unpack_from(">H", data, at + 2)[0]
    if data.rfind(b"\xff\xd9") < at:
        raise BadFrame("the JPEG picture is cut short; check the camera's cable, or copy the file again")
