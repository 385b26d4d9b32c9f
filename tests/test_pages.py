"""The report and the page of changes, in Chromium and Firefox, on a desktop and on a phone."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

import firedata
from painting import FIRE, dataset, encoded, predictions_of, relabelled, scattered, tree

webdriver = pytest.importorskip("selenium.webdriver", reason="the browser extra is not installed")

MARKUP = "<img src=x onerror=alert(1)>[bold red]{{7*7}}"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request):
    chromium = request.param == "chromium"
    program = shutil.which(request.param) or shutil.which(f"{request.param}-esr")
    if not (program and (helper := shutil.which("chromedriver" if chromium else "geckodriver"))):
        pytest.skip(f"{request.param} or its driver is not on PATH")
    options = webdriver.ChromeOptions() if chromium else webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program, True
    quiet = ["--disable-background-networking", *["--no-sandbox"] * (os.geteuid() == 0)]
    for word in ["--headless", *quiet * chromium]:
        options.add_argument(word)
    start, service = (
        (webdriver.Chrome, webdriver.ChromeService)
        if chromium
        else (webdriver.Firefox, webdriver.FirefoxService)
    )
    with start(options, service(helper)) as started:
        yield started


class Tab:
    def __init__(self, driver, width):
        self.driver, self.width = driver, width

    def open(self, file):
        self.driver.get(Path(file).resolve().as_uri())
        size = {"width": self.width, "height": 800}
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport=size
        )
        assert self.driver.execute_script("return innerWidth") == self.width
        assert (
            self.driver.execute_script("return document.documentElement.scrollWidth") <= self.width
        )
        assert not self.driver.execute_script(
            "return performance.getEntriesByType('resource').length"
        )

    def all(self, selector):
        """The matching elements that can be seen."""
        script = (
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        )
        return self.driver.execute_script(script, selector)

    def texts(self, selector):
        return [element.get_attribute("textContent").strip() for element in self.all(selector)]

    def click(self, selector):
        element = self.all(selector)[0]
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()


@pytest.fixture(params=[1280, 360])
def tab(driver, request):
    return Tab(driver, request.param)


def test_every_leak_is_named_pictured_and_mended_by_the_printed_command(tab, cli):
    data, long = scattered(24), "a long name that tells frames apart only at its end"
    files = {"classes.txt": "fire"}
    for number, sample in enumerate(data.samples):
        pixels = firedata.decode(sample.image)
        for split, shown in (("train", pixels), ("val", pixels[10:, 10:]))[: 1 + (number < 20)]:
            files[f"images/{split}/{long} {number}.jpg"] = encoded(shown)
            files[f"labels/{split}/{long} {number}.txt"] = "0 .5 .5 .3 .3"
    cli("report", tree(files, "my set"), "-o", "report.html", "--rename", "fire=flame")
    tab.open("report.html")
    assert tab.texts(".verdict strong") == ["Not fit to train on"]
    commands = tab.texts(".verdict li .command")
    tab.click(".verdict a")
    assert abs(tab.driver.execute_script("return leaks.getBoundingClientRect().top")) < 100
    assert tab.texts("#leaks span") == ["20 of 20 pictured"]
    tab.all("input")[0].send_keys("END 17.")
    assert tab.texts("#fault-leak li code") == [f"images/val/{long} 17.jpg"]
    assert tab.texts(".pair code")[:2] == [f"images/{s}/{long} 17.jpg" for s in ("val", "train")]
    assert tab.texts(".pair > p")[0].startswith("Linked by: ")
    tab.click(".pair button")
    assert tab.all("dialog svg")[0].size["width"] >= tab.width - 20
    assert tab.texts("dialog text") == ["flame"]
    tab.click("dialog button")
    assert not tab.all("dialog svg")
    for command in commands:
        cli(*shlex.split(command)[1:])
    mended = firedata.read("without-leaks")
    assert (firedata.audit(mended).verdict, mended.classes) == ("fit", ("flame",))


def test_a_runs_report_tells_of_this_run_and_leads_to_parents(tab):
    Path("r.yaml").write_text(
        "settings: {unused: }\nread: {source: data}\nsteps: [augment: {flip: 2}]"
    )
    firedata.write(scattered(4), "data")
    tree({"images/train/stray.png": None}, "data")
    for value in ("first", "second"):
        done = firedata.run("r.yaml", "out", {"unused": value}, overwrite=True)
    tab.open("out/report.html")
    (text,) = tab.texts("body")
    assert not done.new
    assert ("unused=second" in text, "unused=first" in text) == (True, False)
    assert tab.texts(".verdict strong") == ["Fit to train on"]
    assert "Faults" not in tab.texts("h2")
    assert "What was done which needs no action" in tab.texts("h2")
    tab.click(".item summary")
    parent = next(sample for sample in done.data.samples if sample.generated).root.file
    assert tab.texts(".parents code") == [parent]


def test_doubts_scores_and_misses(tab, cli):
    true = scattered(20)
    firedata.write(relabelled(true, {"painted1": {"boxes": ()}}), "data")
    predictions_of(relabelled(true, {"painted2": {"boxes": true.samples[2].boxes[:1]}}))
    cli("check-labels", "data", "--predictions", "predicted", "-o", "doubts")
    scores = cli("evaluate", "data", "--predictions", "predicted", "--json")
    Path("scores.json").write_text(json.dumps(scores))
    cli("report", "data", "--doubts", "doubts", "--scores", "scores.json", "-o", "report.html")
    tab.open("report.html")
    assert f"{scores['map50']:.3f}" in tab.texts("td")
    assert "train painted2.png 1 box missed" in tab.texts("figcaption")
    assert any(
        "painted1.png" in t and "not-negative" in t for t in tab.texts("#doubted + div figcaption")
    )
    assert tab.all("#doubted + div .dashed")


def test_markup_stays_text_and_twenty_classes_have_twenty_colours(tab):
    classes = (MARKUP, *(f"class {number}" for number in range(19)))
    data = dataset({MARKUP: [(label, *FIRE[1:]) for label in classes]}, "<b>set", classes)
    firedata.report(data, "report.html")
    tab.open("report.html")
    assert tab.texts("h1") == ["<b>set"]
    assert "<img src=x" in tab.texts(".tables")[0]
    assert not tab.all("img[onerror]")
    assert len({group.get_attribute("color") for group in tab.all("figure g")}) == 20


def test_the_page_of_changes_starts_with_the_test_set(tab, cli):
    before = relabelled(
        scattered(4), {name: {"split": "test"} for name in ("painted0", "painted3")}
    )
    first, *rest = before.samples[1].boxes
    after = relabelled(before, {"painted1": {"boxes": (replace(first, label="smoke"), *rest)}})
    firedata.write(before, "v1")
    firedata.write(after, "v2")
    firedata.write(after.with_samples(after.samples[:3]), "v3")
    for other, verdict in (("v2", "is the same"), ("v3", "has changed")):
        cli("diff", "v1", other, "-o", "changes.html")
        tab.open("changes.html")
        assert tab.texts(".verdict strong") == [f"The test set {verdict}"]
    assert tab.texts("h2")[:2] == ["In test", "In train and val"]
    assert tab.texts("summary") == ["Removed: 1", "Other boxes: 1"]
    assert tab.texts(".pair text") == ["fire", "smoke", "smoke", "smoke"]
