import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

import numpy as np
import pytest

from v2r_nodes.bench.replaying import write_camera_bag
from v2r_nodes.cli.main import main
from v2r_nodes.report.page import Report, render, write
from v2r_nodes.report.video import BACKGROUND, encode_webm, tile

# Clicks the timeline at three quarters, and tells the test what the video then shows.
PROBE = """<script>
const tell = result => new Image().src = "http://127.0.0.1:%d/" + JSON.stringify(result);
video.onerror = () => tell({error: video.error.message});
video.onseeked = () => video.requestVideoFrameCallback(() => {
  const canvas = document.createElement("canvas").getContext("2d");
  canvas.drawImage(video, 0, 0, 100, 100);
  const pixel = [...canvas.getImageData(9, 90, 1, 1).data];
  tell({length: video.duration, time: video.currentTime, width: video.videoWidth, pixel});
});
const click = () => {
  const box = timeline.getBoundingClientRect();
  timeline.dispatchEvent(new MouseEvent("click", {clientX: box.left + 0.75 * box.width}));
};
video.loop = true;
video.readyState ? click() : video.onloadedmetadata = click;
</script>"""


@pytest.fixture(scope="module")
def report():
    times = [0.0, 0.1, 0.1, 5.0, 20.0, *np.arange(29, 40, 0.1)]
    video = encode_webm(
        (time_s, np.full((48, 64, 3), (200, 0, 0) if time_s < 25 else (0, 0, 200), np.uint8)) for time_s in times
    )
    return Report("Run", "Fine", True, video, 40.0, curves={"speed": [(0, 0.2), (2, 0)]}, events=[(2.0, "stop")])


def probed(html, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("install chromium")
    results, told = [], threading.Event()

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            results.append(json.loads(unquote(self.path[1:])))
            told.set()

    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (tmp_path / "report.html").write_text(html + PROBE % server.server_port)
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --remote-debugging-port=0"
        flags += " --no-sandbox" * (os.geteuid() == 0)
        page = (tmp_path / "report.html").as_uri()
        with subprocess.Popen([chromium, *flags.split(), f"--user-data-dir={tmp_path}/profile", page]) as browser:
            told.wait(90)
            browser.terminate()
        server.shutdown()
    return results[0]


def test_a_browser_plays_the_video_and_a_click_on_the_timeline_moves_it(report, tmp_path):
    shown = probed(render(report), tmp_path)
    assert shown["width"] == 64 and 29.5 < shown["time"] < 40
    assert shown["pixel"][:3] == pytest.approx([0, 0, 200], abs=25)


def test_a_click_in_a_replays_report_shows_the_frame_of_that_time(tmp_path):
    frames = [np.full((48, 64, 3), 250 * (index >= 200), np.uint8) for index in range(300)]
    write_camera_bag(tmp_path / "bag", frames, 10, raw=True)
    assert main(["replay", str(tmp_path / "bag"), "--out", str(tmp_path / "out")]) == 0
    page = (tmp_path / "out/report.html").read_text()
    shown = probed(page, tmp_path)
    assert shown["length"] == pytest.approx(10, abs=0.2) and 7.4 < shown["time"] < 10 and min(shown["pixel"]) > 200
    assert "Stop, too_dark" in page and "Stop, too_bright" in page


def test_a_long_run_makes_a_small_page_that_keeps_its_peaks(report):
    times = np.linspace(0, 40, 200_000)
    curve = np.stack([times, np.where(np.arange(len(times)) == 777, 9.0, np.sin(1000 * times))], 1)
    band, events = [(t, "ab"[n % 2]) for n, t in enumerate(times)], [(t, "event") for t in times]
    page = render(replace(report, curves={"delay": curve}, bands={"stops": band}, events=events))
    assert len(page) < 500_000 and "V-9H" in page and "199000 more" in page


def test_the_page_fetches_nothing_and_text_stays_text(report):
    text = '<b onclick="x">$title</b>'
    marked = {"title": text, "verdict": text, "about": text, "events": [(0, text)], "figures": {text: text}}
    page = render(replace(report, **marked, curves={text: [(0, 1)]}, notes=[text], bands={text: [(0, text)]}))
    assert "<b " not in page and page.count("$title") == 12
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_earlier_reports_are_kept(report, tmp_path):
    for title in ("first", "second", "third"):
        path = write(replace(report, title=title), tmp_path / "new folder")
    assert "<h1>third" in path.read_text() and "<h1>first" in path.with_name("report.1.html").read_text()
    assert len(list(path.parent.iterdir())) == 3


def test_tiles_keep_their_shape():
    sheet = tile({"": np.full((10, 10, 3), 255, np.uint8), "b": np.zeros((3, 4, 3), np.uint8)}, (80, 60))
    assert sheet.shape == (60, 160, 3) and (sheet[:, 10:70] == 255).all() and (sheet[:, :10] == BACKGROUND).all()
