"""Key every fire box of a dataset."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from firedata.analysis.leaks import without_leaks
from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, NothingToFuse
from firedata.core.findings import Finding, Kind
from firedata.core.samples import Origin, Sample
from firedata.imaging.digests import source_origin
from firedata.imaging.encoding import encode_jpeg, encode_png
from firedata.imaging.pixels import decode, decode_to, fitted_size, halvings_for
from firedata.runtime.outputs import StrPath, staged
from firedata.runtime.parallel import parallel_map
from firedata.steps.synthesis.cutouts import Cutout, fire_boxes, fire_classes, save_cutout
from firedata.steps.synthesis.keyer import Keyer, load_keyer
from firedata.steps.synthesis.matting import Rejected, lift_flame
from firedata.steps.synthesis.outside import leaking_among

_KEPT_SIDE = 384
_FULL_SIDE = 400  # A larger flame is keyed from a halved image, down to this many pixels.


class Keyed(NamedTuple):
    cutouts: list[Cutout]
    rejected: list[Finding]  # The cause comes first in each one's detail.
    masks: int = 0

    def causes(self) -> dict[str, int]:
        return dict(Counter(f.detail.partition(":")[0] for f in self.rejected).most_common())


def key(
    data: Dataset,
    out: StrPath,
    *,
    masks: StrPath | None = None,
    keyer: StrPath = "learned",
    fire: str | Sequence[str] | None = None,
    overwrite: bool = False,
) -> Keyed:
    """Write an RGBA PNG to `out` for each flame of the real train images that passes the checks.

    `masks` gets a full-frame PNG for every image of every split, with flame above 127, rejected
    flames included. `keyer` is `learned`, `rule` or a weights file. `fire` names the flame classes.
    """
    labels, model = fire_classes(data, fire), load_keyer(keyer)
    require_fire(data, data.samples, labels)
    check_keyer(data, model, keyer)
    with ExitStack() as stack:
        folder = stack.enter_context(staged(out, data.inputs, overwrite))
        keyed = key_samples(
            without_leaks(data).subset("train"), labels, model, folder, with_source=True
        )
        if masks is not None:
            inner = Path(masks).resolve().is_relative_to(Path(out).resolve())
            if inner:
                mask_folder = folder / Path(masks).resolve().relative_to(Path(out).resolve())
                mask_folder.mkdir(parents=True, exist_ok=True)
            else:
                mask_folder = stack.enter_context(staged(masks, (*data.inputs, out), overwrite))
            parallel_map(
                partial(_write_mask, model, labels, mask_folder),
                data.samples,
                "Masking",
                bound="mixed",
                portable=True,
            )
        elif not keyed.cutouts:
            raise FiredataError(no_flames(keyed))
    cutouts = [c._replace(path=str(Path(out, Path(c.path).name))) for c in keyed.cutouts]
    return Keyed(cutouts, keyed.rejected, 0 if masks is None else len(data))


def check_keyer(data: Dataset, model: Keyer, name: StrPath) -> None:
    """Refuse a keyer that was fitted to a scene which `data` holds out."""
    if leaking := leaking_among(data, model.fitted_to):
        raise FiredataError(
            f"{name} was fitted to {model.fitted_to[min(leaking)].file}, whose scene is in val or "
            "test. Run fit-keyer on this split."
        )


def require_fire(data: Dataset, samples: Sequence[Sample], labels: frozenset[str]) -> None:
    if not any(fire_boxes(sample, labels) for sample in samples):
        raise NothingToFuse(
            f"There is no fire box to key. The classes are: {', '.join(data.classes) or '(none)'}. "
            "If one of them marks flames, name it with --fire."
        )


def no_flames(keyed: Keyed) -> str:
    causes = ", ".join(f"{count} {cause}" for cause, count in keyed.causes().items())
    return (
        f"No flame in train is fit to be pasted ({causes or 'it has no fire box'}). Add images in "
        "which a whole flame shows, or give synth cut-outs of your own with --cutouts."
    )


def key_samples(
    samples: Sequence[Sample],
    labels: frozenset[str],
    keyer: Keyer,
    folder: Path,
    with_source: bool = False,
) -> Keyed:
    """Write the cut-outs of the real samples to `folder`.

    With `with_source` each also holds a small copy of its picture, by which its scene can be told
    in a dataset that has another file of it.
    """
    burning = [sample for sample in samples if not sample.generated and fire_boxes(sample, labels)]
    parts = parallel_map(
        partial(_key_sample, keyer, labels, folder, with_source),
        burning,
        "Keying",
        bound="mixed",
        portable=True,
    )
    return Keyed(
        [c for part in parts for c in part.cutouts], [f for part in parts for f in part.rejected]
    )


def _key_sample(
    keyer: Keyer, labels: frozenset[str], folder: Path, with_source: bool, sample: Sample
) -> Keyed:
    keyed, levels = Keyed([], []), {}
    for number, box in enumerate(fire_boxes(sample, labels), 1):
        halvings = halvings_for(_FULL_SIDE / (box.width * box.height) ** 0.5)
        if halvings not in levels:
            levels[halvings] = decode(sample.image, halvings)
        try:
            matte = lift_flame(
                levels[halvings], box.moved(0.5**halvings, 0.5**halvings, 0, 0), keyer
            )
        except Rejected as cause:
            keyed.rejected.append(
                Finding(Kind.POOR_CUTOUT, sample.image.shown, f"{cause}: fire box {number}")
            )
            continue
        origin = Origin.made("key", [source_origin(sample)], box=box.xyxy, score=matte.score)
        keyed.cutouts.append(
            save_cutout(
                matte.rgba,
                folder / f"{sample.name}_{number}.png",
                box.label,
                origin,
                _small_jpeg(sample) if with_source else b"",
            )
        )
    return keyed


def _small_jpeg(sample: Sample) -> bytes:
    image = sample.image
    size = fitted_size(image.width, image.height, min(_KEPT_SIDE, max(image.width, image.height)))
    return encode_jpeg(decode_to(image, *size), quality=75)


def _write_mask(keyer: Keyer, labels: frozenset[str], folder: Path, sample: Sample) -> None:
    mask = keyer.mask(decode(sample.image), fire_boxes(sample, labels))
    (folder / f"{sample.name}.png").write_bytes(encode_png(mask))
