"""Start `firedata view`, and work its App in a browser as a reviewer does."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from firedata.formats.decisions import load_decisions
from painting import FIREDATA


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return found


def saved():
    """(file, action, label) of each decision."""
    file = Path("rejects.json")
    return [(d.file, d.action, d.label) for d in load_decisions(file)] if file.exists() else []


class Viewer:
    def __init__(self, page, words, environment):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.page, self.address, self.log = page, f"http://127.0.0.1:{port}", Path(f"{port}.log")
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job has it ignored.
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*FIREDATA, "view", *words, "--port", str(port), "--no-browser"],
                stdout=log,
                stderr=log,
                env=environment,
                start_new_session=True,
            )

    def __enter__(self):
        until(lambda: self.address in self.log.read_text() or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGINT)

    def stop(self, number):
        """Signal the viewer and all that it started, as a terminal does. Gives what it printed."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)
            self.process.wait(60)
        return self.log.read_text()

    def part(self, name):
        return self.page.locator(f'[data-cy="{name}"]')

    def show(self, view=""):
        """Load the grid, or a saved view. Gives the number of samples."""
        if not self.page.url.startswith(f"{self.address}/datasets"):
            self.page.goto(self.address)
            self.page.wait_for_url("**/datasets/**")
        self.page.goto(self.page.url.split("?")[0] + f"?view={view}" * bool(view))
        count = self.part("entry-counts").get_by_text("sample")
        count.wait_for()
        if (advertisement := self.page.get_by_text("Dismiss")).count():
            advertisement.click()
        return int(count.inner_text().split()[0].replace(",", ""))

    def open(self, place, mode="explore"):
        self.part("fo-grid").locator("[data-cy=looker]").nth(place).click()
        self.part(mode).click()
        self.part("detection-mode" if mode == "annotate" else "sidebar-entry-name").wait_for()
        self.page.wait_for_timeout(1500)

    def tag(self, tag, what="sample", remove=False):
        """Tag the open sample, or its labels that are shown."""
        self.part("modal").locator("[data-cy=action-tag-sample-labels]").click()
        self.part(f"tagger-switch-{what}").click()
        if remove:
            self.part("popout").get_by_text(tag, exact=True).click()
        else:
            self.part(f"{what}-tag-input").fill(tag)
            self.part(f"{what}-tag-input").press("Enter")
        self.page.get_by_text("Apply", exact=True).click()

    def spot(self, x, y):
        """Where a point of a 160x120 image is in the editor."""
        area = self.part("lighter-sample-renderer-canvas").bounding_box()
        scale = min(area["width"] / 160, area["height"] / 120)
        return area["x"] + area["width"] / 2 + (x - 80) * scale, area["y"] + area["height"] / 2 + (
            y - 60
        ) * scale

    def drag(self, start, end):
        self.page.mouse.move(*self.spot(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.spot(*end), steps=4)
        self.page.mouse.up()
