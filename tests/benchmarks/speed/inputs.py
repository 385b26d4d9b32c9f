"""Build datasets of any size from the photos in a folder. No two images are copies."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from random import Random

import cv2
import numpy as np
import simplejpeg
from msgspec.structs import replace

import firedata
from firedata import Box, Dataset, Origin, Sample
from firedata.imaging.pixels import decode_to
from firedata.imaging.probe import probe

SHAPES = {"small": (320, 240), "web": (900, 600), "1080p": (1920, 1080), "4k": (3840, 2160)}
_SOURCE = 640, 480


def _collage(photos, shape, rng):
    """A random view of one photo, with parts of two others let in, and the first one's boxes.

    It is bent so far that it shares no scene with another, and its boxes fit only roughly.
    """
    width, height = shape
    (pixels, boxes), *others = rng.sample(photos, 3)
    zoom = rng.uniform(1.05, 1.5)
    sx, sy = (side / own * zoom for side, own in zip(shape, _SOURCE, strict=True))
    dx, dy = (-rng.uniform(0, zoom - 1) * side for side in shape)
    canvas = cv2.warpAffine(pixels, np.array([[sx, 0, dx], [0, sy, dy]]), shape)
    kept = []
    for box in boxes:
        x0, y0, x1, y1 = box.moved(sx, sy, dx, dy).xyxy
        if min(x0, y0) >= 0 and x1 <= width and y1 <= height:
            kept.append(Box(box.label, (x0, y0, x1, y1)))
    for other, _ in others * 3:
        w, h = round(width * rng.uniform(0.25, 0.5)), round(height * rng.uniform(0.25, 0.5))
        x, y = rng.randint(0, width - w), rng.randint(0, height - h)
        if not any(
            b.xyxy[0] < x + w and x < b.xyxy[2] and b.xyxy[1] < y + h and y < b.xyxy[3]
            for b in kept[:1]
        ):
            left, top = rng.randint(0, 320), rng.randint(0, 240)
            canvas[y : y + h, x : x + w] = cv2.resize(
                other[top : top + 240, left : left + 320], (w, h)
            )
    knots = np.stack(np.meshgrid(np.linspace(0, width, 12), np.linspace(0, height, 9)), 2)
    knots += np.random.default_rng(rng.getrandbits(32)).normal(0, width / 14, knots.shape)
    bend = cv2.resize(knots.astype(np.float32), shape, interpolation=cv2.INTER_CUBIC)
    return cv2.remap(canvas, bend, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), tuple(kept)


def collages(data, folder, count, kind):
    """A VOC dataset, made once."""
    # In another process: a child's peak memory is never reported below its parent's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_collages, data, folder, count, kind).result()


def _collages(data, folder, count, kind):
    out = folder / f"{kind}-{count}"
    if not out.exists():
        source = firedata.read(data / "wildfire-voc").samples
        photos = [
            (
                decode_to(s.image, *_SOURCE),
                [b.moved(640 / s.image.width, 480 / s.image.height, 0, 0) for b in s.boxes],
            )
            for s in source
        ]
        raw = folder / "raw"
        raw.mkdir(parents=True, exist_ok=True)

        def make(number):
            pixels, boxes = _collage(photos, SHAPES[kind], Random(number))
            path = raw / f"{number}.jpg"
            path.write_bytes(simplejpeg.encode_jpeg(pixels, 88, "RGB", "420"))
            return Sample(f"{number:06}", probe(str(path)), boxes, Origin("real", kind, path.name))

        with ThreadPoolExecutor() as pool:
            made = Dataset(tuple(pool.map(make, range(count))), ("fire",))
        _write_plainly(made, out, "voc")
        for sample in made.samples:
            os.unlink(sample.image.path)
    return out


def real_photos(data, folder):
    """Every labelled real photo and frame in `data`, as one VOC dataset."""
    out = folder / "real"
    if not out.exists():
        names = ("wildfire-voc", "tower-smoke-voc", "cctv-yolo", "smoke-labelme")
        found = firedata.read([data / name for name in names])
        _write_plainly(
            found.with_samples(replace(s, split=None) for s in found.samples), out, "voc"
        )
    return out


def as_format(source, to, folder=None):
    out = (folder or source.parent) / f"{source.name}-{to}"
    if not out.exists():
        _write_plainly(firedata.read(source), out, to)
    return out


def _write_plainly(data, out, to):
    """As another tool would have written it."""
    firedata.write(data.with_samples(replace(s, split="train") for s in data.samples), out, to)
    for name in ("firedata.jsonl", ".firedata-files.json"):
        (out / name).unlink()
