"""Letterbox every image."""

from functools import partial
from pathlib import Path

import cv2
from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.samples import Origin, Sample
from firedata.imaging.digests import source_origin
from firedata.imaging.encoding import save_jpeg
from firedata.imaging.pixels import PAD_GREY, decode_to, fitted_size
from firedata.runtime.parallel import parallel_map
from firedata.runtime.settings import scratch_folder


def letterbox_all(data: Dataset, size: int, stride: int) -> Dataset:
    """Scale each image's long side to `size`, and pad both sides to a multiple of `stride`."""
    letterbox = partial(_letterbox, size, stride, scratch_folder())
    return data.with_samples(
        parallel_map(letterbox, list(enumerate(data.samples)), "Resizing", portable=True)
    )


def _letterbox(size: int, stride: int, folder: Path, job: tuple[int, Sample]) -> Sample:
    number, sample = job
    image = sample.image
    width, height = fitted_size(image.width, image.height, size)
    pad_x, pad_y = -width % stride, -height % stride
    if (width, height, pad_x, pad_y) == (image.width, image.height, 0, 0):
        return sample
    left, top = pad_x // 2, pad_y // 2
    pixels = cv2.copyMakeBorder(
        decode_to(image, width, height),
        *(top, pad_y - top, left, pad_x - left),
        cv2.BORDER_CONSTANT,
        value=(PAD_GREY,) * 3,
    )
    sx, sy = width / image.width, height / image.height
    drawn = {"from": [image.width, image.height], "window": [left, top, left + width, top + height]}
    return replace(
        sample,
        image=save_jpeg(pixels, folder / f"{number}.jpg"),
        boxes=tuple(box.moved(sx, sy, left, top) for box in sample.boxes),
        origin=Origin.made("resize", [source_origin(sample)], **drawn),
    )
