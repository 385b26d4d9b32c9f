"""Tiny datasets whose objects are flat colours, so that tests can check labels against pixels."""

import hashlib
import io
import json
import sys
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace
from PIL import Image

import firedata
from firedata import Box, Dataset, Origin, Sample
from firedata.imaging.probe import probe

SAMPLES = Path(__file__).parents[1] / "samples"
FIREDATA = [sys.executable, "-m", "firedata"]
PAINT = {"fire": (255, 0, 0), "smoke": (0, 0, 255)}
FIRE = ("fire", 10, 12, 40, 36)


def picture(boxes=(FIRE,), size=(80, 60), seed=0):
    """A green texture that no other seed resembles, with the boxes painted on."""
    rng = np.random.default_rng(seed)
    grain = sum(cv2.resize(rng.normal(0, 22, (n, n)), size) for n in (6, 16, 40))
    pixels = (grain[..., None] * (0.3, 1, 0.3) + (30, 130, 30)).clip(0, 255).astype(np.uint8)
    for label, x0, y0, x1, y1 in boxes:
        pixels[round(y0) : round(y1), round(x0) : round(x1)] = PAINT.get(label, (255, 255, 0))
    return pixels


def encoded(pixels=None, kind="JPEG", orientation=None, **options):
    image = Image.fromarray(picture() if pixels is None else pixels)
    if orientation:
        options["exif"] = exif = Image.Exif()
        exif[0x0112] = orientation
    buffer = io.BytesIO()
    image.save(buffer, kind, **{"quality": 95} | options)
    return buffer.getvalue()


def tree(files, root="src"):
    """Write files given as bytes, text, JSON values, or None for a photo."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            content = encoded(kind="PNG" if name.endswith(".png") else "JPEG")
        elif isinstance(content, dict | list):
            content = json.dumps(content, ensure_ascii=False, indent=1)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(root)


def dataset(images, root="painted", classes=("fire", "smoke"), size=(80, 60), seed=0):
    """From {name: boxes}, or {name: (split, boxes)}. Every image is a scene of its own."""
    samples = []
    for number, (name, content) in enumerate(images.items()):
        split, boxes = content if isinstance(content, tuple) else (None, content)
        shape = size(number) if callable(size) else size
        file = f"{name}.png"
        path = tree({file: encoded(picture(boxes, shape, seed + number), "PNG")}, root) / file
        image = probe(str(path.resolve()))
        found = tuple(Box(label, tuple(map(float, xyxy))) for label, *xyxy in boxes)
        samples.append(
            Sample(name, image, found, Origin("real", str(root), file, image.nbytes), split)
        )
    return Dataset(tuple(samples), classes, inputs=(str(Path(root).resolve()),))


def boxes_of(data):
    """{name: [(label, x0, y0, x1, y1), ...]} of a dataset, or of a source to read."""
    data = data if isinstance(data, Dataset) else firedata.read(data)
    return {s.name: [(box.label, *box.xyxy) for box in s.boxes] for s in data.samples}


def splits_of(data):
    return {sample.name: sample.split for sample in data.samples}


def kinds_of(data):
    return sorted(finding.kind.value for finding in data.findings)


def digests(folder, skip=()):
    files = (p for p in Path(folder).rglob("*") if p.is_file() and p.name not in skip)
    return {
        p.relative_to(folder).as_posix(): hashlib.sha256(p.read_bytes()).digest() for p in files
    }


def paint_of(pixels, label):
    """Where a class's paint shows, through colour shifts and compression."""
    red, green, blue = np.moveaxis(pixels.astype(int), -1, 0)
    own, other = (red, blue) if label == "fire" else (blue, red)
    return own - np.maximum(green, other) > 60


def labelme(*shapes, image="a.jpg", **fields):
    shapes = shapes or [rectangle(*FIRE)]
    document = {"version": "5.5.0", "shapes": list(shapes), "imagePath": image, "imageData": None}
    return document | {"imageWidth": 80, "imageHeight": 60} | fields


def rectangle(label, x0, y0, x1, y1, **fields):
    return {"label": label, "points": [[x0, y0], [x1, y1]], "shape_type": "rectangle"} | fields


def bndbox(*xyxy):
    edges = zip(("xmin", "ymin", "xmax", "ymax"), xyxy, strict=True)
    return "<bndbox>" + "".join(f"<{tag}>{value}</{tag}>" for tag, value in edges) + "</bndbox>"


def voc(*objects, image="a.jpg", size=(80, 60)):
    """Each object is a box, or the XML inside <object>."""
    inner = [o if isinstance(o, str) else f"<name>{o[0]}</name>{bndbox(*o[1:])}" for o in objects]
    return (
        f"<annotation>\n<filename>{image}</filename>\n"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
        + "".join(f"<object>{text}</object>\n" for text in inner)
        + "</annotation>\n"
    )


def coco(annotations=((1, 1, [10, 12, 30, 24]),), images=("a.jpg",), categories=None):
    """Annotations are (image id, category id, bbox), with image ids from 1."""
    return {
        "images": [
            {"id": number, "file_name": name, "width": 80, "height": 60}
            for number, name in enumerate(images, 1)
        ],
        "annotations": [
            {"id": number, "image_id": image, "category_id": category, "bbox": bbox}
            for number, (image, category, bbox) in enumerate(annotations, 1)
        ],
        "categories": [{"id": i, "name": name} for i, name in (categories or {1: "fire"}).items()],
    }


FIRE_ROW = "0 0.3125 0.4 0.375 0.4"


def scattered(count, root="painted", seed=0, size=(160, 120)):
    """A dataset whose images each have a fire on one side, and most of them smoke on the other."""
    rng, images = np.random.default_rng(seed), {}
    for number in range(count):
        boxes = []
        for label, side in zip(("fire", "smoke"), rng.permutation(2), strict=True):
            x, y, width, height = rng.integers((2, 2, 30, 30), (25, 60, 50, 55)).tolist()
            boxes.append((label, x + 80 * int(side), y, x + 80 * int(side) + width, y + height))
        images[f"{root}{number}"] = boxes if number % 4 else boxes[:1]
    return dataset(images, root, size=size, seed=seed * 1000)


def relabelled(data, changes):
    """The dataset with other fields for some samples, given as {name: {field: value}}."""
    return data.with_samples(replace(s, **changes.get(s.name, {})) for s in data.samples)


def fire_alone(data, names):
    """The dataset as if those samples had been labelled for fire and nothing else."""
    fires = {s.name: tuple(b for b in s.boxes if b.label == "fire") for s in data.samples}
    return relabelled(data, {name: {"boxes": fires[name], "checked": ("fire",)} for name in names})


def predictions_of(data, root="predicted", score=lambda sample, box: 0.9):
    """A folder of YOLO predictions that find the dataset's boxes, to within a pixel."""
    rng, files = np.random.default_rng(0), {}
    for sample in data.samples:
        sides, rows = np.array([sample.image.width, sample.image.height]), []
        for box in sample.boxes:
            low, high = (np.reshape(box.xyxy, (2, 2)) + rng.uniform(-1, 1, (2, 2))) / sides
            row = data.classes.index(box.label), *(low + high) / 2, *high - low, score(sample, box)
            rows.append(" ".join(map(str, row)))
        files[f"{sample.name}.txt"] = "\n".join(rows)
    return tree(files, root)
