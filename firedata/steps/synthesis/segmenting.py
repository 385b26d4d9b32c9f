"""The work of `firedata.segment`."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from firedata.core.boxes import Box
from firedata.core.dataset import Dataset
from firedata.core.findings import Finding, Kind
from firedata.core.masks import Mask
from firedata.core.samples import Origin, Sample
from firedata.imaging.digests import source_origin
from firedata.imaging.pixels import decode
from firedata.imaging.shapes import window_of
from firedata.runtime.outputs import StrPath
from firedata.runtime.parallel import parallel_map
from firedata.steps.synthesis.cutouts import fire_boxes, fire_classes
from firedata.steps.synthesis.keyer import Keyer, load_keyer
from firedata.steps.synthesis.keying import check_keyer, require_fire


def with_keyed_masks(data: Dataset, keyer: StrPath, fire: str | None) -> Dataset:
    labels, model, train = fire_classes(data, fire), load_keyer(keyer), data.real("train")
    require_fire(data, train, labels)
    check_keyer(data, model, keyer)
    waiting = [s for s in train if any(not (b.mask or b.polygons) for b in fire_boxes(s, labels))]
    work = partial(_keyed, model, Path(keyer).name, labels)
    done = {s.name: s for s in parallel_map(work, waiting, "Keying", bound="mixed", portable=True)}
    findings = [Finding(Kind.SUGGESTED, s.image.shown, "masks") for s in done.values()]
    samples = (replace(done.get(s.name, s), split=s.subset) for s in data.samples)
    return data.with_samples(samples, findings)


def _keyed(keyer: Keyer, name: str, labels: frozenset[str], sample: Sample) -> Sample:
    pixels, flames = decode(sample.image), fire_boxes(sample, labels)

    def masked(box: Box) -> Box:
        if box.mask or box.polygons or box not in flames:
            return box
        chances, (left, top, _, _) = keyer.key(pixels, box)
        x0, y0, x1, y1 = window_of(box.xyxy)
        bitmap = chances[y0 - top : y1 - top, x0 - left : x1 - left] > 0.5
        return replace(box, mask=Mask.of(bitmap)) if bitmap.any() else box

    origin = replace(Origin.made("segment", [source_origin(sample)], keyer=name), labels_only=True)
    return replace(sample, boxes=tuple(map(masked, sample.boxes)), origin=origin)
