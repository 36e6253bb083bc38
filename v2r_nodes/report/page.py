"""One self-contained HTML page about a run: verdict, video, timeline, events and figures."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from io import BytesIO
from pathlib import Path
from string import Template

import numpy as np

from v2r_nodes.core.files import make_way

Curve = Sequence[tuple[float, float]] | np.ndarray
"""Times in the video's seconds, each with the value that holds from then on."""
Band = Sequence[tuple[float, str]]
"""Times, each with the word that holds from then on; an empty one leaves a gap."""
MOST_EVENTS = 1000
COLUMNS = 1500  # more than a timeline has pixels
_HUES = (5, 210, 45, 280, 150, 320, 180, 90)


@dataclass(frozen=True)
class Report:
    title: str
    verdict: str
    passed: bool
    video: bytes | Path  # WebM
    duration_s: float
    about: str = ""
    curves: Mapping[str, Curve] = field(default_factory=dict)
    events: Sequence[tuple[float, str]] = ()
    figures: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()
    curves_behind: Mapping[str, Curve] = field(default_factory=dict)  # for comparison, under the names of `curves`
    bands: Mapping[str, Band] = field(default_factory=dict)


def render(report: Report) -> str:
    return "".join(_pieces(report))


def write(report: Report, folder: Path) -> Path:
    """Write `report.html`. An earlier one is kept, as `report.1.html` and so on."""
    path = make_way(folder / "report.html")
    with path.open("x", encoding="utf-8", errors="replace") as file:
        file.writelines(_pieces(report))
    return path


def _pieces(report: Report) -> Iterator[str]:
    """The page a little at a time, so that a long video is never in memory."""
    events = list(report.events[:MOST_EVENTS])
    if len(report.events) > MOST_EVENTS:
        events.append((report.events[MOST_EVENTS][0], f"{len(report.events) - MOST_EVENTS} more are not listed"))
    values = {
        **{name: escape(getattr(report, name)) for name in ("title", "verdict", "about")},
        "outcome": "passed" if report.passed else "failed",
        "notes": "".join(f'<p class="note">{escape(note)}</p>' for note in report.notes),
        "duration": f"{report.duration_s:.3f}",
        "curves": "".join(_band(name, band, report.duration_s) for name, band in report.bands.items())
        + "".join(_plot(name, report) for name, curve in report.curves.items() if len(curve)),
        "events": "".join(
            f'<tr><td><button data-time="{time_s + 0.001:.3f}">{time_s:.1f} s</button></td><td>{escape(text)}</td></tr>'
            for time_s, text in events
        ),
        "figures": "".join(
            f"<tr><td>{escape(name)}</td><td>{escape(str(value))}</td></tr>" for name, value in report.figures.items()
        ),
    }
    before, after = Path(__file__).with_name("page.html").read_text(encoding="utf-8").split("$video")
    yield Template(before).substitute(values)
    with report.video.open("rb") if isinstance(report.video, Path) else BytesIO(report.video) as video:
        while block := video.read(3 * 2**18):  # Base64 joins up only in threes.
            yield b64encode(block).decode()
    yield Template(after).substitute(values)


def _band(name: str, band: Band, duration_s: float) -> str:
    """A strip of labelled spans. Of spans that would share a pixel, the first is drawn."""
    spans, drawn_s = [], -duration_s
    words = list(dict.fromkeys(text for _, text in band if text))
    for (start_s, text), (end_s, _) in zip(band, [*band[1:], (duration_s, "")], strict=False):
        if text and end_s - drawn_s >= duration_s / COLUMNS:
            drawn_s, hue = end_s, _HUES[words.index(text) % len(_HUES)]
            place = f"left:{100 * start_s / duration_s:.2f}%;width:{100 * (end_s - start_s) / duration_s:.2f}%"
            spans.append(f'<i style="{place};--hue:{hue}" title="{escape(text)}">{escape(text)}</i>')
    return f'<figure><figcaption>{escape(name)}</figcaption><div class="band">{"".join(spans)}</div></figure>'


def _plot(name: str, report: Report) -> str:
    """A step plot, drawn in seconds and in the curve's own unit, and stretched to fit by the browser."""
    both = {"behind": report.curves_behind.get(name, ()), "main": report.curves[name]}
    curves = {kind: _thinned(np.asarray(curve, float), report.duration_s) for kind, curve in both.items() if len(curve)}
    values = np.concatenate([[0.0], *(curve[:, 1] for curve in curves.values())])
    low, high = values.min(), values.max()
    margin = 0.1 * (high - low) or 1.0
    top, span = -high - margin, high - low + 2 * margin
    marks = "".join(f"M{time_s:.2f} {top:.4g}v{span:.4g}" for time_s, _ in report.events if len(report.events) < 100)
    end = f"{report.duration_s:.3f}"
    paths = "".join(
        f'<path class="{kind}" d="M0 {-curve[0, 1]:.4g}{"".join(f"H{t:.2f}V{-v:.4g}" for t, v in curve)}H{end}"/>'
        for kind, curve in curves.items()
    )
    return (
        f"<figure><figcaption>{escape(name)} <span>{low:.3g} to {high:.3g}</span></figcaption>"
        f'<svg viewBox="0 {top:.4g} {end} {span:.4g}" preserveAspectRatio="none">'
        f'<path class="grid" d="M0 0H{end}{marks}"/>{paths}</svg></figure>'
    )


def _thinned(curve: np.ndarray, duration_s: float) -> np.ndarray:
    """Of each column's points only the lowest, the highest and the last, which look the same as all."""
    if len(curve) <= 3 * COLUMNS:
        return curve
    columns = np.split(curve, np.flatnonzero(np.diff(curve[:, 0] // (duration_s / COLUMNS))) + 1)
    return np.array([(c[0, 0], value) for c in columns for value in (c[:, 1].min(), c[:, 1].max(), c[-1, 1])])
