"""Cut frames from videos, under names that tell which clip they came from."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import cv2
import numpy as np

from firedata.core.errors import FiredataError, check_range
from firedata.core.findings import Finding, Kind
from firedata.core.names import VIDEO_SUFFIXES, counted, unique_names
from firedata.formats.discovery.tree import Tree
from firedata.imaging.encoding import encode_jpeg
from firedata.imaging.pixels import Array
from firedata.runtime.outputs import StrPath, staged
from firedata.runtime.settings import report_progress


class Frames(list[Path]):
    """The paths of the frames written. `findings` names the damaged videos and the other files."""

    def __init__(self, paths: Iterable[Path], findings: Iterable[Finding]) -> None:
        super().__init__(paths)
        self.findings = tuple(findings)


def frames(
    videos: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    fps: float | None = None,
    change: float | None = None,
    overwrite: bool = False,
) -> Frames:
    """Save frames of videos, or of folders of videos, as JPEGs. Returns their paths.

    `fps` is frames a second, by their own timestamps; it defaults to 1, or with `change` to every
    frame. `change` keeps a frame only once that share of the picture differs from the last frame
    kept. Damaged frames are passed over and reported.
    """
    if fps is not None:
        check_range("--fps", fps, 1e-4, 1000)
    if change is not None:
        check_range("--change", change, 1e-4, 1)
    named = [Path(videos)] if isinstance(videos, str | os.PathLike) else list(map(Path, videos))
    findings: list[Finding] = []
    files = [file for path in named for file in _videos_in(path, findings)]
    stems = unique_names([re.sub(r"[^\w-]", "_", file.stem)[:60] for file in files])
    names = []
    with staged(out, [*named, *files], overwrite) as folder:
        for file, stem in zip(files, stems, strict=True):
            clip = _Clip(file)
            for number, pixels in _sampled(clip, fps or (math.inf if change else 1), change):
                names.append(f"{stem}_{file.suffix[1:].lower()}-{number:06d}.jpg")
                (folder / names[-1]).write_bytes(encode_jpeg(pixels))
            findings += [Finding(Kind.DAMAGED_VIDEO, str(file), clip.fault)] if clip.fault else []
        if not names:
            raise FiredataError(
                f"{files[0]} cannot be played: it is damaged, or its codec is unknown."
            )
    return Frames((Path(out, name) for name in names), findings)


def _videos_in(path: Path, findings: list[Finding]) -> list[Path]:
    if not path.exists():
        raise FiredataError(f"{path} does not exist.")
    files = [path / file for file in Tree(path, str(path)).files] if path.is_dir() else [path]
    videos = [f for f in files if f.suffix[1:].lower() in VIDEO_SUFFIXES]
    findings += [Finding(Kind.OTHER_FILE, str(file)) for file in sorted({*files} - {*videos})]
    if not videos:
        raise FiredataError(f"No video at {path}. Videos end in: {', '.join(VIDEO_SUFFIXES)}.")
    return videos


class _Clip:
    """A video's sound frames, each with its number and its time in seconds.

    After they have been read, `fault` says what could not be.
    """

    def __init__(self, file: Path) -> None:
        self._file, self.fault = file, ""

    def __iter__(self) -> Iterator[tuple[int, float, av.VideoFrame]]:
        times: list[float] = []
        try:
            # A playlist in disguise must not reach the network.
            options = {"protocol_whitelist": "file"}
            with av.open(str(self._file.resolve()), container_options=options) as video:
                stream = video.streams.video[0]
                step = 1 / float(stream.guessed_rate or stream.average_rate or 25)
                declared = (
                    stream.frames * step
                    if video.format.name == "avi"
                    else (video.duration or 0) / av.time_base
                )
                damaged = []
                for frame in _decoded(video, stream):
                    stamp = None if frame is None else frame.time
                    times.append(stamp if stamp is not None else times[-1] + step if times else 0)
                    if frame is None or frame.is_corrupt:
                        damaged.append(times[-1])
                    else:
                        yield len(times) - 1, times[-1], frame
                    report_progress("Cutting", len(times), max(stream.frames, len(times)))
        except (av.FFmpegError, IndexError) as error:
            place = f" past {times[-1]:.1f} s" if times else ""
            self.fault = f"it cannot be played{place}: {getattr(error, 'strerror', 'no picture')}"
        else:
            self.fault = _fault(times, damaged, declared)


def _decoded(
    video: av.container.InputContainer, stream: av.VideoStream
) -> Iterator[av.VideoFrame | None]:
    """Each frame, or None for one that cannot be decoded."""
    for packet in video.demux(stream):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            yield None


def _fault(times: Sequence[float], damaged: Sequence[float], declared: float) -> str:
    """What is missing from a clip, given its frames' times and its declared length in seconds."""
    if damaged:
        return f"{counted(len(damaged), 'frame{s}')} passed over, from {damaged[0]:.1f} s on"
    if not times:
        return "it has no frame"
    steps = np.diff(times, prepend=times[0], append=times[-1])
    around = np.maximum(steps[:-2], steps[2:])
    if gaps := np.flatnonzero((steps[1:-1] > np.maximum(10 * around, 1)) & (around > 0)).tolist():
        return f"it has no frame from {times[gaps[0]]:.1f} s to {times[gaps[0] + 1]:.1f} s"
    if declared - (length := times[-1] - times[0]) > max(declared / 20, 1, 2 * steps.max()):
        return f"its frames end after {length:.1f} s of {declared:.1f} s"
    return ""


def _sampled(clip: _Clip, fps: float, change: float | None) -> Iterator[tuple[int, Array]]:
    """The number and the upright RGB pixels of the first frame in each 1 / `fps` seconds."""
    start, slot, last = None, None, None
    for number, seconds, frame in clip:
        start = seconds if start is None else start
        # Timestamps are rounded to milliseconds, or worse.
        now = number if fps == math.inf else math.floor((seconds - start + 0.002) * fps)
        if now == slot:
            continue
        slot, pixels = now, frame.to_ndarray(format="rgb24")
        small = cv2.resize(pixels, (96, 96), interpolation=cv2.INTER_AREA) if change else pixels
        if last is None or not change or _changed_share(small, last) >= change:
            last = small
            yield number, np.rot90(pixels, round(frame.rotation / 90))


def _changed_share(a: Array, b: Array) -> float:
    return float(np.mean(cv2.absdiff(a, b).max(axis=2) > 16))
