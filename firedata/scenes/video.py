"""Cut frames from videos, under names that tell which clip they came from."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from firedata.core.errors import FiredataError, check_range
from firedata.core.names import unique_names
from firedata.imaging.encoding import encode_jpeg
from firedata.imaging.pixels import Array
from firedata.workers.outputs import StrPath, staged
from firedata.workers.runtime import report_progress

VIDEO_SUFFIXES = ("mp4", "m4v", "mov", "avi", "mkv", "webm", "mpg", "mpeg", "wmv", "flv", "mts")


def frames(
    videos: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    fps: float | None = None,
    change: float | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Save frames of videos, or of folders of videos, as JPEGs. Returns their paths.

    `fps` is frames a second; it defaults to 1, or with `change` to every frame. `change` keeps a
    frame only once that share of the picture differs from the last frame kept.
    """
    if fps is not None:
        check_range("--fps", fps, 1e-4, 1000)
    if change is not None:
        check_range("--change", change, 1e-4, 1)
    named = [Path(videos)] if isinstance(videos, str | os.PathLike) else list(map(Path, videos))
    files = [file for path in named for file in _videos_in(path)]
    stems = unique_names([re.sub(r"[^\w-]", "_", file.stem) for file in files])
    names = []
    with staged(out, named, overwrite) as folder:
        for file, stem in zip(files, stems, strict=True):
            for number, frame in _sampled(file, fps or (math.inf if change else 1), change):
                names.append(f"{stem}_{file.suffix[1:].lower()}-{number:06d}.jpg")
                (folder / names[-1]).write_bytes(
                    encode_jpeg(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
                )
    return [Path(out, name) for name in names]


def _videos_in(path: Path) -> list[Path]:
    if not path.exists():
        raise FiredataError(f"{path} does not exist.")
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    videos = [file for file in files if file.suffix[1:].lower() in VIDEO_SUFFIXES]
    if not videos:
        raise FiredataError(f"No video at {path}. Videos end in: {', '.join(VIDEO_SUFFIXES)}.")
    return videos


def _sampled(file: Path, fps: float, change: float | None) -> Iterator[tuple[int, Array]]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    video = cv2.VideoCapture(str(file.resolve()))
    try:
        total = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        interval = (video.get(cv2.CAP_PROP_FPS) or 25) / fps
        number, due, last = 0, 0.0, None
        while video.grab():
            if number >= due - 0.5:
                due += max(interval, 1)
                frame = video.retrieve()[1]
                small = (
                    cv2.resize(frame, (96, 96), interpolation=cv2.INTER_AREA) if change else frame
                )
                if last is None or not change or _changed_share(small, last) >= change:
                    last = small
                    yield number, frame
                report_progress("Cutting", number, max(total, number + 1))
            number += 1
    finally:
        video.release()
    if not number:
        raise FiredataError(f"{file} cannot be played: it is damaged, or its codec is unknown.")
    report_progress("Cutting", number, number)


def _changed_share(a: Array, b: Array) -> float:
    return float(np.mean(cv2.absdiff(a, b).max(axis=2) > 16))
