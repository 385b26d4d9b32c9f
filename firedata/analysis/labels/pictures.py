"""The contact sheet of doubted images."""

from collections.abc import Sequence

from firedata.analysis.labels.faults import Fault
from firedata.core.boxes import Box
from firedata.core.samples import Sample
from firedata.imaging.pixels import Array
from firedata.imaging.sheets import boxed, sheet
from firedata.runtime.parallel import parallel_map

_ROLES = "label", "doubted", "fix"
_SIDE = 360


def doubt_sheet(worst: Sequence[tuple[Sample, Fault]], first: int) -> bytes:
    """A PNG of images whose ranks start at `first`. A doubted box is magenta and its fix green."""
    captions = [f"{rank}. {fault.told()}" for rank, (_, fault) in enumerate(worst, first)]
    return sheet(parallel_map(_picture, worst, "Drawing"), captions, 5, _SIDE)


def _picture(job: tuple[Sample, Fault]) -> Array:
    sample, fault = job
    boxes = [Box("label", box.xyxy) for box in sample.boxes]
    boxes += [Box(role, b.xyxy) for role, b in (("fix", fault.fix), ("doubted", fault.box)) if b]
    return boxed(sample.image, boxes, _ROLES, _SIDE, 2)
