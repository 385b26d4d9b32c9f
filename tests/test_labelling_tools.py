"""CVAT, Label Studio and Ultralytics' NDJSON, as those tools write and read them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import firedata
from firedata import Box, Maker
from painting import FIRE, boxes_of, dataset, kinds_of, relabelled, tree

LABELS = "<labels><label><name>smoke</name></label><label><name>fire</name></label></labels>"
BOX = 'xtl="10" ytl="12" xbr="40" ybr="36"'


def cvat(body, meta=""):
    head = f"<version>1.1</version><meta><task>{meta}{LABELS}</task></meta>"
    return f"<annotations>{head}{body}</annotations>"


def test_cvat_shapes():
    shapes = f"""
        <box label="fire" {BOX}/> <box label="smoke" {BOX} rotation="90" source="auto"/>
        <polygon label="fire" points="50,5;60,5;55,15" group_id="3"/>
        <polygon label="fire" points="50,25;70,25;55,35" group_id="3"/>
        <ellipse label="smoke" cx="60" cy="50" rx="10" ry="5"/>
        <mask label="fire" rle="0, 1, 2, 1" left="2" top="3" width="2" height="2"/>
        <points label="fire" points="1,1"/> <tag label="day"/>"""
    body = (
        f'<image name="day/a.jpg" width="80" height="60">{shapes}</image><image name="day/b.jpg"/>'
    )
    data = firedata.read(
        tree({"annotations.xml": cvat(body), "images/day/a.jpg": None, "images/day/b.jpg": None})
    )
    assert boxes_of(data) == {
        "a": [
            FIRE,
            ("smoke", 13, 9, 37, 39),
            ("fire", 50, 5, 70, 35),
            ("smoke", 50, 45, 70, 55),
            ("fire", 2, 3, 4, 5),
        ],
        "b": [],
    }
    boxes = data.samples[0].boxes
    assert (boxes[1].maker.kind, boxes[4].mask.bitmap().tolist()) == ("model", [[1, 0], [0, 1]])
    assert (data.classes, kinds_of(data)) == (("smoke", "fire"), ["no-area"])


def test_the_frames_of_a_cvat_video_are_one_scene():
    track = "".join(f'<box frame="{n}" outside="{int(n == 2)}" {BOX}/>' for n in (1, 2))
    files = {f"images/frame_00000{n}.PNG": None for n in range(4)}
    meta = "<start_frame>0</start_frame><stop_frame>3</stop_frame>"
    data = firedata.read(
        tree(files | {"annotations.xml": cvat(f'<track id="0" label="fire">{track}</track>', meta)})
    )
    assert list(boxes_of(data).values()) == [[], [FIRE], [], []]
    assert len({sample.scene for sample in data.samples} - {None}) == 1


def region(kind="rectanglelabels", name="r1", **value):
    value = value or {"x": 12.5, "y": 20, "width": 37.5, "height": 40}
    return {
        "id": name,
        "type": kind,
        "original_width": 80,
        "original_height": 60,
        "value": value | {kind: ["fire"]} if kind.endswith("labels") else value,
    }


def task(image, *results, **more):
    return {
        "data": {"image": image},
        "annotations": [{"result": result} for result in results],
    } | more


def test_label_studio_tasks():
    turned = region(x=50, y=20, width=25, height=10, rotation=90)
    apart = [region("rectangle"), {"id": "r1", "type": "labels", "value": {"labels": ["smoke"]}}]
    tasks = [
        task(
            "/data/upload/1/0a1b2c3d-a.jpg",
            [region(), turned, region("polygonlabels", points=[[0, 0], [10, 0], [5, 10]])],
        ),
        task("/data/local-files/?d=set/b%20c.jpg", []),
        task("s3://bucket/d.jpg", apart, apart),
        task("e.jpg", annotations=[{"result": [], "was_cancelled": True}]),
        task("f.jpg", predictions=[{"result": [region()], "score": 0.4, "model_version": "m"}]),
    ]
    data = firedata.read(
        tree({f"{name}.jpg": None for name in ("a", "b c", "d", "e", "f")} | {"export.json": tasks})
    )
    assert boxes_of(data) == {
        "a": [FIRE, ("fire", 34, 12, 40, 32), ("fire", 0, 0, 8, 6)],
        "b c": [],
        "d": [("smoke", *FIRE[1:])],
        "f": [FIRE],
    }
    assert (data.samples[-1].boxes[0].maker, data.samples[-1].boxes[0].score) == (
        Maker("model", "m"),
        0.4,
    )
    assert "no-annotation" in kinds_of(data)


HEADER = '{"type": "dataset", "class_names": {"0": "fire"}}\n'


def test_ndjson():
    rows = [
        {
            "type": "image",
            "file": "a.jpg",
            "split": "val",
            "annotations": {"boxes": [[0, 0.3125, 0.4, 0.375, 0.4]]},
        },
        {
            "type": "image",
            "file": "b.jpg",
            "split": "train",
            "annotations": {"segments": [[0, 0, 0, 0.5, 0, 0, 0.5]]},
        },
        {"type": "image", "file": "c.jpg", "split": "train"},
    ]
    files = {f"{name}.jpg": None for name in "abc"}
    data = firedata.read(tree(files | {"set.ndjson": HEADER + "\r\n".join(map(json.dumps, rows))}))
    assert boxes_of(data) == {"a": [FIRE], "b": [("fire", 0, 0, 40, 30)], "c": []}
    assert data.samples[0].split == "val"


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("x.xml", cvat('<image name="a.jpg"><box label="fire" xtl="1"/></image>'), "missing value"),
        (
            "x.xml",
            cvat(
                '<image name="a.jpg"><mask label="f" rle="9" '
                'left="0" top="0" width="2" height="2"/></image>'
            ),
            "run lengths",
        ),
        (
            "x.xml",
            cvat("", "<start_frame>0</start_frame><stop_frame>99999999999</stop_frame>"),
            "limit",
        ),
        ("x.json", [task("a.jpg", [region()], [])], "annotations differ"),
        ("x.json", [task("a.jpg", [region("brushlabels")])], "brush region"),
        (
            "x.ndjson",
            HEADER + '{"type": "image", "file": "a.jpg", '
            '"annotations": {"boxes": [[1, 0.5, 0.5, 0.1, 0.1]]}}',
            "class id 1",
        ),
        ("x.ndjson", HEADER + '{"type": "image", "file": "a.j', "line 2"),
    ],
)
def test_what_cannot_be_read_is_named(file, content, message):
    with pytest.raises(firedata.BadInput, match=message):
        firedata.read(tree({"a.jpg": None, file: content}))


@pytest.fixture
def suggested():
    boxes = (
        Box("fire", FIRE[1:]),
        Box("smoke", (50, 5, 70, 30), maker=Maker("model", "m"), score=0.4),
    )
    outlined = Box("smoke", (10, 10, 50, 40), ((10, 10, 50, 10, 30, 40),))
    data = dataset({"a": [], "b": [FIRE]})
    return relabelled(
        data, {"a": {"boxes": boxes}, "b": {"boxes": (*data.samples[1].boxes, outlined)}}
    )


@pytest.mark.parametrize("to", ["cvat", "label-studio"])
def test_a_models_boxes_go_out_as_predictions_with_their_scores(suggested, to):
    firedata.write(suggested, "out", to)
    Path("out/firedata.jsonl").unlink()
    boxes = firedata.read("out").samples[0].boxes
    assert [(box.maker.kind, box.score) for box in boxes] == [("source", None), ("model", 0.4)]


@pytest.fixture
def outside():
    """Runs code in an environment with the tools' own readers, which need older libraries."""
    if not (python := os.environ.get("FIREDATA_READERS")):
        pytest.skip("FIREDATA_READERS does not name a Python with datumaro and label-studio-sdk")
    return lambda code: subprocess.run([python, "-c", code], check=True)


def test_datumaro_reads_our_cvat_and_we_read_its(suggested, outside):
    firedata.write(suggested, "out", "cvat")
    outside(
        "from datumaro import Dataset\n"
        "theirs = Dataset.import_from('out/annotations.xml', 'cvat')\n"
        "theirs.export('again', 'cvat', save_media=True)"
    )
    assert boxes_of("again") == boxes_of(suggested)


def test_label_studios_converter_reads_our_tasks(suggested, outside):
    firedata.write(suggested, "out", "label-studio")
    tasks = json.loads(Path("out/tasks.json").read_text())
    tree({"tasks.json": [one | {"id": number} for number, one in enumerate(tasks)]}, ".")
    outside(
        "from label_studio_sdk.converter import Converter\n"
        "converter = Converter('out/config.xml', '.', download_resources=False)\n"
        "converter.convert_to_coco('tasks.json', 'coco', is_dir=False)"
    )
    document = json.loads(Path("coco/result.json").read_text())
    names = {category["id"]: category["name"] for category in document["categories"]}
    found = [(names[a["category_id"]], *map(round, a["bbox"])) for a in document["annotations"]]
    assert found == [("fire", 10, 12, 30, 24), ("smoke", 10, 10, 40, 30)]
