"""What other cameras, lenses and lights do to a labelled picture."""

import cv2
import numpy as np
from numpy.random import Generator

from v2r_nodes.core.class_names import UNLABELLED
from v2r_nodes.core.vocabulary import OBSTACLE
from v2r_nodes.train.segmenter_scenes import DOOR, DRIVABLE, WALL, Array, Pair, log_uniform, pick, smooth_noise


def crop(rng: Generator, pair: Pair, size: tuple[int, int], smallest: float) -> Pair:
    """A mirrored, rolled and stretched part, at least `smallest` of the picture each way, often near its floor."""
    rgb, labels = pair
    share, stretch = min(1.0, rng.uniform(smallest, 1.15)), log_uniform(rng, 0.8, 1.25)
    whole = np.array(labels.shape[::-1])
    extent = whole * np.minimum(1, [share * stretch, share / stretch])
    if whole[1] > whole[0]:  # A portrait gives a band, which is often someone's legs.
        extent[1] *= whole[0] / whole[1] * min(rng.uniform(0.75, 1.1), whole[1] / whole[0])
    centre = extent / 2 + rng.random(2) * (whole - extent)
    if rng.random() < 0.5 and (floor := np.flatnonzero(DRIVABLE[labels[::4, ::4]])).size:
        y, x = np.unravel_index(pick(rng, floor), labels[::4, ::4].shape)
        centre = np.clip([4 * x, 4 * y], extent / 2, whole - extent / 2)
    roll = rng.normal(0, 0.05) * (rng.random() < 0.6)
    axes = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]) * extent / size
    axes[:, 0] *= rng.choice((-1, 1))
    back = np.column_stack([axes, centre - 0.5 - axes @ (np.array(size) - 1) / 2])
    inverse = cv2.WARP_INVERSE_MAP
    return (
        cv2.warpAffine(rgb, back, size, flags=cv2.INTER_LINEAR | inverse, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(labels, back, size, flags=cv2.INTER_NEAREST | inverse, borderValue=(UNLABELLED,)),
    )


def widen(rng: Generator, pair: Pair) -> Pair:
    """A wide lens: barrel distortion, and often black corners, which are never floor."""
    height, width = pair[1].shape
    x, y = np.meshgrid(np.linspace(-1, 1, width, dtype=np.float32), np.linspace(-1, 1, height, dtype=np.float32))
    radius2, bend = x**2 + (y * height / width) ** 2, rng.uniform(0.1, 0.6)
    gain = (1 + bend * radius2) / (1 + 0.8 * bend)
    maps = ((x * gain + 1) * (width - 1) / 2, (y * gain + 1) * (height - 1) / 2)
    rgb = cv2.remap(pair[0], *maps, cv2.INTER_LINEAR)
    labels = cv2.remap(pair[1], *maps, cv2.INTER_NEAREST, borderValue=(OBSTACLE,))
    outside = radius2 > rng.uniform(0.65, 1.6)
    rgb[outside], labels[outside] = rng.integers(0, 25), OBSTACLE
    return rgb, labels


def fisheye(rng: Generator, pair: Pair, size: tuple[int, int], half_fov_rad: float) -> Pair:
    """A pinhole picture through a clip-on fisheye lens: a small, soft circle inside a barrel that glints."""
    (width, height), (source_height, source_width) = size, pair[1].shape
    circle = height * rng.uniform(0.5, 0.75)
    x = (np.arange(width, dtype=np.float32) - width * rng.normal(0.5, 0.025)) / circle
    y = (np.arange(height, dtype=np.float32)[:, None] - height * rng.normal(0.5, 0.025)) / circle
    radius = np.hypot(x, y) + 1e-6
    gain = np.tan(np.minimum(radius, 1) * half_fov_rad) / (radius * np.tan(half_fov_rad))
    map_x = ((x * gain + 1) * (source_width - 1) / 2).astype(np.float32)
    map_y = ((y * gain + 1) * (source_height - 1) / 2).astype(np.float32)
    rgb, labels = (
        cv2.remap(pair[0], map_x, map_y, cv2.INTER_LINEAR),
        cv2.remap(pair[1], map_x, map_y, cv2.INTER_NEAREST),
    )
    rings = np.interp(radius, np.linspace(1, 1.5, 24), rng.random(24) ** 3 * np.geomspace(0.8, 0.05, 24))
    glints = rings[..., None] * rng.uniform(0.6, 1, 3) * cv2.blur(rgb, (15, 15)) * rng.uniform(0, 1.5)
    inside = np.clip((1 - radius) / rng.uniform(0.01, 0.12), 0, 1).astype(np.float32)
    labels[inside < 0.5] = UNLABELLED
    labels[radius > 1.1] = OBSTACLE
    return cv2.blendLinear(rgb, cv2.convertScaleAbs(glints), inside, 1 - inside), labels


def redecorate(rng: Generator, pair: Pair) -> Pair:
    """Paint the walls and change the floor's shade, often to a plain carpet with glare towards its far end."""
    rgb, labels = pair
    floor = DRIVABLE[labels].astype(np.uint8)
    painted = rgb.copy()
    if rng.random() < 0.5:
        cv2.copyTo(cv2.transform(rgb, np.diag(rng.uniform(0.3, 1.4, 3))), (labels == WALL).astype(np.uint8), painted)
    shade = log_uniform(rng, 40, 190) * (1 + rng.normal(0, 0.05, 3))
    mean = np.array(cv2.mean(rgb, floor)[:3]) + 5
    detail = pick(rng, (0.1, 0.4, 1.0))
    ground = cv2.transform(rgb, np.column_stack([np.diag(detail * shade / mean), (1 - detail) * shade]))
    glare = rng.uniform(0, 1.2) * np.linspace(1, -0.6, len(rgb), dtype=np.float32)[:, None]
    light = np.exp(glare + rng.uniform(0.05, 0.3) * smooth_noise(rng, rgb.shape, 5))
    cv2.copyTo(cv2.multiply(ground, cv2.merge([light] * 3), dtype=cv2.CV_8U), floor, painted)
    return painted, labels


def backlight(rng: Generator, pair: Pair) -> Array:
    """A polished floor that mirrors what stands on it. Often windows blind the camera, and leave the rest dark."""
    rgb, labels = pair
    height, width = labels.shape
    floor = DRIVABLE[labels]
    light = np.square(rgb, dtype=np.float32)
    if rng.random() < 0.6:
        light *= log_uniform(rng, 0.05, 0.6) * np.exp(rng.uniform(0, 1) * smooth_noise(rng, rgb.shape, 3))[..., None]
        for _ in range(rng.integers(1, 4)):
            left, top = rng.integers(width), rng.integers(height * 2 // 3)
            across, down = (int(side * log_uniform(rng, 0.04, 0.35)) for side in (width, height))
            window = np.s_[top : top + down, left : left + across]
            light[window][np.isin(labels[window], (WALL, DOOR))] = (
                255**2 * log_uniform(rng, 1, 5) * rng.uniform(0.8, 1, 3)
            )
    rows = np.arange(height, dtype=np.float32)[:, None]
    foot = np.maximum.accumulate(np.where(floor, np.float32(0), rows), axis=0)  # of whatever stands above each pixel
    foot = cv2.blur(foot, (pick(rng, (1, 9, 25)), 1))
    columns = np.tile(np.arange(width, dtype=np.float32), (height, 1))
    mirrored = cv2.remap(light, columns, 2 * foot - rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    mirrored = cv2.blur(mirrored, (pick(rng, (2, 4, 8)), pick(rng, (5, 15, 35))))
    gloss = (floor * rng.uniform(0.08, 0.55) * np.exp((foot - rows) / height * rng.uniform(0, 3))).astype(np.float32)
    light = cv2.blendLinear(mirrored, light, gloss, 1 - gloss)
    return cv2.convertScaleAbs(cv2.sqrt(light + rng.uniform(0, 0.1) * cv2.blur(light, (21, 21))))


def relight(rng: Generator, rgb: Array) -> Array:
    """Other colours, shadows, exposure, blur, noise and compression."""
    height, width = rgb.shape[:2]
    if rng.random() < 0.25:  # Turning the hue leaves greys alone, so it repaints a room without tinting its light.
        rgb = cv2.transform(rgb, cv2.Rodrigues(np.full(3, rng.uniform(-np.pi, np.pi) / np.sqrt(3)))[0])
    saturation = 0.0 if rng.random() < 0.04 else log_uniform(rng, 0.5, 1.5)
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * (1 + rng.normal(0, 0.06 * min(saturation, 1), (3, 1)))
    rgb = cv2.transform(rgb, mix)
    if rng.random() < 0.5:
        blotches = smooth_noise(rng, rgb.shape, int(rng.integers(2, 7)))
        light = 1 + rng.uniform(0.05, 0.25) * np.clip(blotches * pick(rng, (1, 1, 12)), -1.5, 1.5)
        rgb = cv2.multiply(rgb, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    exposure = log_uniform(rng, 0.2, 0.7) if rng.random() < 0.12 else log_uniform(rng, 0.7, 1.45)
    curve = 255 * exposure * np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.4) + rng.normal(0, 7)
    rgb = cv2.LUT(rgb, np.clip(curve, 0, 255).astype(np.uint8))
    flaw = rng.random()
    if flaw < 0.15:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.5, 1.6))
    elif flaw < 0.25:  # A turning robot smears sideways.
        rgb = cv2.blur(rgb, (pick(rng, (3, 5, 9, 13)), 1))
    if rng.random() < 0.3:
        noise = rng.standard_normal((height, width), np.float32) * rng.uniform(1, 7)
        rgb = cv2.add(rgb, cv2.merge([noise] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        packed = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])[1]
        rgb = cv2.imdecode(packed, cv2.IMREAD_COLOR)
    return rgb
