"""Letterbox every image."""

from functools import partial
from pathlib import Path

import cv2
from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, check_range
from firedata.core.samples import Origin, Sample
from firedata.imaging.encoding import save_jpeg
from firedata.imaging.pixels import PAD_GREY, decode_to, fitted_size
from firedata.runtime.parallel import parallel_map
from firedata.runtime.settings import scratch_folder


def resize(data: Dataset, size: int = 640, *, rect: bool = False, stride: int = 32) -> Dataset:
    """Scale each image's long side to `size`, and pad it with grey to a square.

    With `rect`, pad the short side only as far as the next multiple of `stride`.
    """
    check_range("--size", size, 32, 8192)
    check_range("--stride", stride, 1, size)
    if rect and size % stride:
        raise BadOption(f"--size {size} is not a multiple of --stride {stride}.")
    letterbox = partial(_letterbox, size, stride if rect else size, scratch_folder())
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
        origin=Origin.made("resize", [sample.origin], **drawn),
    )
