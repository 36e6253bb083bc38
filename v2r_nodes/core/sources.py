"""Pictures, folders of pictures and videos, as people have them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2

from v2r_nodes.core.errors import UserError
from v2r_nodes.core.images import BadFrame, Rgb, check_size, decode_file

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MAX_PICTURE_BYTES = 300_000_000
MAX_PICTURE_PX = 16_384  # a side; a phone of 200 megapixels gives 16,320


def is_picture(path: str | Path) -> bool:
    return Path(path).suffix.lower() in PICTURE_SUFFIXES


def read_picture(path: str | Path) -> Rgb:
    """A picture as RGB, turned as its EXIF tag says, whether it is grey, 16-bit or has alpha."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_PICTURE_BYTES:
            raise BadFrame(f"it is over the limit of {MAX_PICTURE_BYTES // 10**6} MB; scale it down")
        return _rgb(decode_file(file.read_bytes(), cv2.IMREAD_COLOR, MAX_PICTURE_PX))
    except OSError as error:
        raise BadFrame(f"{file}: {error.strerror}; check the path") from None
    except BadFrame as error:
        raise BadFrame(f"{file}: {error}") from None


def picture_files(folder: str | Path) -> list[Path]:
    """The pictures in a folder, with 2.jpg before 10.jpg. Hidden files, such as macOS's `._` twins, are left out."""
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise UserError(f"the folder {path} does not exist; check the path")
    files = [file for file in path.iterdir() if is_picture(file) and not file.name.startswith(".") and file.is_file()]
    if not files:
        raise UserError(f"{path} holds no pictures; name a folder with {', '.join(PICTURE_SUFFIXES[:3])} files in it")
    return sorted(files, key=_natural_order)


def frames(path: str | Path) -> Iterator[Rgb]:
    """The frames of a video, a folder or one picture. A path that cannot give any is refused at once."""
    source = Path(path).expanduser()
    if source.is_dir():
        return map(read_picture, picture_files(source))
    if is_picture(source):
        return iter([read_picture(source)])
    return _video_frames(_open_video(source), source)


def frame_rate(path: str | Path) -> float | None:
    """A video's frames a second; None for pictures, or if the file does not say."""
    source = Path(path).expanduser()
    if source.is_dir() or is_picture(source):
        return None
    rate_hz = _open_video(source).get(cv2.CAP_PROP_FPS)
    return rate_hz if 0 < rate_hz < 1000 else None


def _natural_order(file: Path) -> tuple[list[Any], str]:
    parts = re.split(r"([0-9]+)", file.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name


def _open_video(path: Path) -> cv2.VideoCapture:
    if not path.is_file():
        raise UserError(f"{path} does not exist; name a video, a picture or a folder of pictures")
    # An absolute path, so that FFmpeg does not take a name such as "12:30.mp4" for a protocol.
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not video.isOpened():
        raise UserError(f"{path} does not open as a video; convert it to MP4, or name a folder of pictures")
    check_size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    return video


def _video_frames(video: cv2.VideoCapture, path: Path) -> Iterator[Rgb]:
    found, bgr = video.read()
    if not found:
        raise UserError(f"{path} holds no frame that can be decoded; convert it to MP4")
    while found:
        yield _rgb(bgr)
        found, bgr = video.read()


def _rgb(bgr: Any) -> Any:
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
