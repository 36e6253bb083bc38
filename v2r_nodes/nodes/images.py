"""Image messages to arrays and back."""

from array import array

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from v2r_nodes.core import images
from v2r_nodes.core.images import BadFrame, Rgb
from v2r_nodes.core.vocabulary import Labels


def to_message(pixels: NDArray[np.uint8], header: Header) -> Image:
    """An rgb8 message from a height x width x 3 array, or mono8 from height x width."""
    height, width = pixels.shape[:2]
    encoding, step = ("mono8", width) if pixels.ndim == 2 else ("rgb8", 3 * width)
    data = array("B")  # Humble checks every byte of any other type.
    data.frombytes(np.ascontiguousarray(pixels, np.uint8).data.cast("B"))
    return Image(header=header, height=height, width=width, encoding=encoding, step=step, data=data)


def to_compressed(rgb: Rgb, header: Header, quality: int = 85) -> CompressedImage:
    data = array("B", images.encode_jpeg(rgb, quality))
    return CompressedImage(header=header, format=images.JPEG_FORMAT, data=data)


def to_rgb(message: Image | CompressedImage) -> Rgb:
    return images.decode_message(message)


def to_labels(message: Image) -> Labels:
    if message.encoding.lower() not in ("mono8", "8uc1"):
        raise BadFrame(f"a label image must be mono8, not {message.encoding[:40]!r}; check who publishes the labels")
    images.check_size(message.width, message.height)
    return images.unpadded_rows(message.data, message.width, message.height, message.step)
