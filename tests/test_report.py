from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

import firedata
from firedata import Finding, Kind, Origin
from painting import FIRE, SAMPLES, encoded, tree, voc


def test_markup_and_control_codes_stay_text_in_the_terminal(cli):
    files = {
        "a.jpg": None,
        "a.xml": voc(("[bold red]x[/]", *FIRE[1:])),
        "\x1b[2J[link=y].jpg": None,
    }
    said = cli("audit", tree(files))
    assert "[bold red]x[/]" in said
    assert "\\x1b[2J[link=y].jpg" in said


def test_leaks_come_first_and_are_shown_side_by_side(forest):
    clip = firedata.audit(forest).scene_groups[0]
    data = forest.with_samples(
        replace(s, split="val" if s.image.path == clip[0] else "train") for s in forest.samples
    )
    assert firedata.report(data, "report.html").verdict == "not fit"
    text = Path("report.html").read_text()
    assert text.index("firedata split") < text.index("<h2>")
    assert text.count('class="pair item"') == 1


def test_the_page_stays_under_5_mb_at_its_fullest():
    noise = np.random.default_rng(0).integers(0, 256, (360, 360, 3), np.uint8)
    classes = tuple(f"{'long' * 100}{n}" for n in range(3000))
    (sample,) = firedata.read(tree({"a.png": encoded(noise, "PNG")}), unlabelled="negative").samples
    origins = [sample.origin, *(Origin(f"step{n}", parents=(sample.origin,)) for n in range(12))]
    samples = [
        replace(
            sample,
            name=f"i{n}",
            image=replace(sample.image, alias=f"i{n}"),
            origin=origins[n % 13] if n % 2 else sample.origin,
            split="val" if n % 4 == 0 else "train",
            boxes=(firedata.Box(classes[n % 3], (1, 1, 99, 99)),),
        )
        for n in range(400)
    ]
    findings = [Finding(kind, "x" * 4000, "y" * 4000) for kind in Kind for _ in range(100)]
    firedata.report(firedata.Dataset(tuple(samples), classes, tuple(findings)), "report.html")
    assert 1e6 < Path("report.html").stat().st_size < 5e6


@pytest.mark.parametrize(
    "command", ["augment --mosaic4 9000 --flip 9000", "synth --count 9000", "key"]
)
def test_a_preview_is_one_sheet_and_nothing_else(cli, command):
    name, *options = command.split()
    cli(name, SAMPLES / "forest", *options, "--preview", "sheet.png")
    assert [path.name for path in Path().iterdir()] == ["sheet.png"]
    assert np.asarray(Image.open("sheet.png")).std() > 20
