"""Rank a dataset's images by the doubt about their labels."""

from itertools import batched
from pathlib import Path

import numpy as np
from msgspec import DecodeError, Struct, json

from firedata.analysis.labels.clues import Case
from firedata.analysis.labels.colours import colour_map
from firedata.analysis.labels.faults import Fault, faults_in
from firedata.analysis.labels.judging import doubts_about
from firedata.analysis.labels.pictures import doubt_sheet
from firedata.analysis.labels.sightings import model_name, predicted, rows_of, unseen
from firedata.analysis.labels.systematic import source_faults
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding
from firedata.imaging.digests import digests_of
from firedata.models.lessons import DEFAULT_BACKBONE, quick_detector
from firedata.runtime.outputs import StrPath, check_output, write_folder
from firedata.runtime.parallel import parallel_map

_FILE = "doubts.json"
_SHEETS, _PER_SHEET = 4, 25


class Doubted(Struct, frozen=True):
    """`score`, from 0 to 1, is the doubt about an image's labels. `file` is its path."""

    name: str
    score: float
    faults: list[Fault]
    file: str
    sha256: str


class LabelCheck(Struct, frozen=True):
    images: list[Doubted]  # Every real image, the most doubtful first.
    findings: list[Finding]  # The faults of whole sources, and what was noticed in reading.
    model: str


def check_labels(
    data: Dataset,
    predictions: StrPath | None = None,
    *,
    backbone: str = DEFAULT_BACKBONE,
    out: StrPath | None = None,
    overwrite: bool = False,
    seed: int = 0,
) -> LabelCheck:
    """Judge the labels of the real images by what a detector sees in them. No label is changed.

    Each image is predicted by a quick detector on `backbone` that never saw its scene, unless
    `predictions` are given. `out` is a folder for contact sheets of the worst, and the result.
    """
    inputs, samples = (*data.inputs, *filter(None, [predictions])), data.real()
    if out is not None:
        check_output(out, inputs, overwrite)
    if not samples or not (predictions or any(sample.boxes for sample in samples)):
        raise FiredataError("The dataset has no real image with a box to learn from.")
    findings, model = list(data.findings), model_name(predictions, backbone)
    if predictions:
        sightings, noticed = predicted(Path(predictions), data, samples)
        findings += noticed
    else:
        with quick_detector(backbone, data.classes) as detector:
            sightings = unseen(samples, detector, seed)
    colours = parallel_map(
        colour_map, [s.image for s in samples], "Reading colours", bound="pixels"
    )
    checked = np.array([list(map(sample.is_checked_for, data.classes)) for sample in samples])
    labels = [rows_of(sample, sample.boxes, data.classes) for sample in samples]
    cases = list(map(Case, labels, sightings, colours, checked, strict=True))
    digests = digests_of([sample.image for sample in samples])
    images = [
        Doubted(
            s.name,
            doubts.overall(),
            faults_in(s, case, doubts, data.classes, model),
            s.image.shown,
            digest,
        )
        for s, case, doubts, digest in zip(
            samples, cases, doubts_about(cases, seed), digests, strict=True
        )
    ]
    images.sort(key=lambda image: -image.score)
    sources = [sample.root.source for sample in samples]
    found = LabelCheck(images, findings + source_faults(sources, cases, data.classes), model)
    if out is not None:
        by_name = {sample.name: sample for sample in samples}
        worst = [(by_name[i.name], i.faults[0]) for i in images[: _SHEETS * _PER_SHEET] if i.faults]
        sheets = {
            f"doubted-{number + 1}.png": doubt_sheet(part, number * _PER_SHEET + 1)
            for number, part in enumerate(batched(worst, _PER_SHEET, strict=False))
        }
        write_folder(sheets | {_FILE: json.encode(found)}, out, inputs, overwrite)
    return found


def load_doubts(path: StrPath | None) -> dict[str, Doubted]:
    """By digest and worst first, the images with a fault in a folder or JSON of `check-labels`."""
    if path is None:
        return {}
    file = Path(path, _FILE) if Path(path).is_dir() else Path(path)
    try:
        images = json.decode(file.read_bytes(), type=LabelCheck).images
    except DecodeError as error:
        raise FiredataError(f"{file} is not a result of `check-labels`: {error}") from None
    return {image.sha256: image for image in images if image.faults}
