"""Contact sheets of what a step would make, drawn from a small part of the data."""

from collections.abc import Callable
from pathlib import Path

from firedata.analysis.leaks import without_leaks
from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, FiredataError
from firedata.core.randomness import rng_for
from firedata.imaging.sheets import contact_sheet, sheet
from firedata.runtime.outputs import StrPath, check_output_file, write_sealed

PICTURES = 12

_WITH_BOXES, _WITHOUT = 48, 24


def preview(data: Dataset, step: Callable[[Dataset], Dataset], out: StrPath) -> Path:
    """Save a PNG of what `step` makes from a few of the train images, with the boxes."""
    check_output_file(out, data.inputs, ".png")
    had = {sample.name for sample in data.samples}
    result = _on_a_part(data, step)
    check_output_file(out, result.inputs)  # The step may have read backgrounds or cut-outs.
    made = [sample for sample in result.samples if sample.name not in had]
    made = [sample for sample in made if sample.origin.kind != "background"]
    if not made:
        raise FiredataError("There is nothing to preview: no image was asked for.")
    write_sealed(out, contact_sheet(made[:: -(-len(made) // PICTURES)], result.classes), "png")
    return Path(out)


def preview_key(
    data: Dataset, out: StrPath, *, keyer: StrPath = "learned", fire: str | None = None
) -> Path:
    """Save a PNG of some of the cut-outs that `key` would write, each with its score."""
    from firedata.imaging.pixels import open_with_pillow
    from firedata.runtime.settings import scratch_folder
    from firedata.steps.synthesis.keying import key

    check_output_file(out, data.inputs, ".png")
    keyed = _on_a_part(data, lambda part: key(part, scratch_folder(), keyer=keyer, fire=fire))
    cutouts = keyed.cutouts[: 2 * PICTURES]
    pictures = [open_with_pillow(cutout.path, "RGBA") for cutout in cutouts]
    captions = [f"score {cutout.origin.drawn['score']:.2f}" for cutout in cutouts]
    write_sealed(out, sheet(pictures, captions, 6, 196), "png")
    return Path(out)


def _on_a_part[T](data: Dataset, step: Callable[[Dataset], T]) -> T:
    """The step's result for a few train images, or for all if those few give it nothing."""
    data = without_leaks(data)
    train, held_out = list(data.subset("train")), [*data.subset("val"), *data.subset("test")]
    rng_for(0, "preview").shuffle(train)
    real = [sample for sample in train if not sample.generated]
    few = [s for s in real if s.boxes][:_WITH_BOXES] + [s for s in real if not s.boxes][:_WITHOUT]
    try:
        return step(data.with_samples(few + held_out))
    except FiredataError as error:
        if isinstance(error, BadOption) or len(few) == len(train):
            raise
    return step(data.with_samples(train + held_out))
