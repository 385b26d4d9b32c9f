import tempfile
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import firedata
from firedata import Box
from firedata.formats.registry import LAYOUTS
from painting import FIRE, boxes_of, dataset, splits_of

BOXED = [name for name in LAYOUTS if name != "masks"]  # One mask cannot hold boxes that overlap.
COMMON = {"yolo", "darknet", "voc", "voc-list", "coco", "rfdetr", "labelme"}
CLASSES = ("fire", '<b>&\'"x": #1', "烟雾", "no")


@st.composite
def boxes(draw):
    def span(side):
        start = draw(st.integers(0, side * 100 - 200))
        return start / 100, draw(st.integers(start + 200, side * 100)) / 100

    (x0, x1), (y0, y1) = span(80), span(60)
    return draw(st.sampled_from(CLASSES)), x0, y0, x1, y1


images = st.lists(
    st.tuples(
        st.sampled_from(["train", "val", "test"]),
        st.lists(boxes(), max_size=3, unique_by=lambda box: box[0]),
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.parametrize(
    ("first", "second"),
    [(a, b) for a, b in permutations(BOXED, 2) if {a, b} <= COMMON or "yolo" in (a, b)],
)
@settings(max_examples=2)
@given(images)
def test_every_pair_of_formats_round_trips_with_no_drift(first, second, content):
    folder = Path(tempfile.mkdtemp(dir="."))
    data = dataset({f"i{n}": item for n, item in enumerate(content)}, folder / "src", CLASSES)
    seen = [data]
    for number, to in enumerate([first, second, first, second]):
        firedata.write(seen[-1], folder / str(number), to)
        (folder / str(number) / "firedata.jsonl").unlink()  # The label files alone must do it.
        seen.append(firedata.read(folder / str(number), source_format=to))
    tolerance = 0.5 if "voc" in first + second else 0
    assert splits_of(seen[2]) == splits_of(data)
    for name, found in boxes_of(data).items():
        assert boxes_of(seen[2])[name] == [pytest.approx(box, abs=tolerance) for box in found]
    assert boxes_of(seen[4]) == boxes_of(seen[2])


@pytest.mark.parametrize("to", sorted({*BOXED} - {"yolo-obb"}))
def test_the_sidecar_carries_what_a_format_cannot(to):
    data = dataset({"a": [FIRE]}, classes=("unused", "fire"))
    box = Box("fire", FIRE[1:], ((10, 36, 25, 12, 40, 36),), difficult=True, crowd=True)
    firedata.write(
        data.with_samples([replace(data.samples[0], boxes=(box,), scene="s")]), "out", to
    )
    again = firedata.read("out")
    assert (again.classes, again.samples[0].boxes) == (data.classes, (box,))
    assert (again.samples[0].scene, again.samples[0].split) == ("s", None)


def test_an_edited_label_file_beats_the_sidecar(forest):
    firedata.write(forest, "out")
    Path("out/labels/train/photo_01.txt").write_text("0 0.5 0.5 0.5 0.5\n")
    assert firedata.read("out").samples[1].boxes == (Box("fire", (112, 80, 336, 240)),)
