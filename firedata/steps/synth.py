"""Add new fire scenes to a train set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from firedata.core.dataset import Dataset
from firedata.core.errors import NothingToFuse
from firedata.core.findings import Finding, Kind
from firedata.core.randomness import resolve_count
from firedata.runtime.outputs import StrPath
from firedata.steps.declaration import HowMany, Option, Options, Seed, step, with_stand_ins


def _check_keyer(name: StrPath, flag: str) -> None:
    from firedata.steps.synthesis.keyer import load_keyer

    load_keyer(name)


def _forecast(data: Dataset, options: Options) -> Dataset:
    fused = resolve_count(options["count"], len(data.real("train")), "count")
    plumes = resolve_count(options["plumes"], len(data.real("train")), "plumes")
    unburnt = min(len(options["backgrounds"] or ()) if options["negatives"] else 0, fused + plumes)
    return with_stand_ins(data, {"fused": fused, "plume": plumes, "background": unburnt})


@step("Add fused flames and smoke plumes to train.", forecast=_forecast, counts=("count", "plumes"))
def synth(
    data: Dataset,
    backgrounds: Annotated[
        Dataset | None, Option("Fire-free photos. Defaults to those in train.", unlabelled=True)
    ] = None,
    *,
    count: HowMany = "0.5x",
    plumes: HowMany = 0,
    cutouts: Annotated[Path | None, Option("RGBA PNGs to use instead of keying SRC.")] = None,
    size: Annotated[int, Option("The network's input size, in pixels.", 128, 8192)] = 640,
    flames: Annotated[int, Option("The most flames in an image.", 1, 20)] = 3,
    small: Annotated[float, Option("The share of flames that are 16 to 48 px long.", 0, 1)] = 0.15,
    foliage: Annotated[
        float, Option("The share of images with leaves before the flames.", 0, 1)
    ] = 0.6,
    negatives: Annotated[bool, Option("Also add each outside background unburnt.")] = True,
    keyer: Annotated[
        StrPath,
        Option(
            "`learned`, `rule`, or a file from fit-keyer.",
            check=_check_keyer,
            words=("learned", "rule"),
        ),
    ] = "learned",
    fire: Annotated[
        str | Sequence[str] | None,
        Option("The classes that mark flames, if their names do not say."),
    ] = None,
    optional: Annotated[
        bool, Option("With nothing to fuse, say why and go on.", in_command=False)
    ] = False,
    seed: Seed = 0,
) -> Dataset:
    """The dataset, plus `count` train images of fused flames, and `plumes` with new smoke.

    Plumes go on the train views, and on any `backgrounds`.
    Flames are keyed from train, unless `cutouts` names a folder of RGBA PNGs. Backgrounds default
    to the fire-free train images; each outside one that is used also enters unburnt, unless
    `negatives` is off. An image gets up to `flames` flames. `small` is the share of flames that
    are 16 to 48 pixels long, and `foliage` the share of images in which leaves hide their bases.
    With no usable flame or background, `optional` or `plumes` gives a finding in place of an error.
    """
    from firedata.steps.synthesis.adding import FusionStyle, add_fused

    style = FusionStyle(size, flames, small, foliage)
    if smoky := resolve_count(plumes, len(data.real("train")), "--plumes"):
        from firedata.steps.smoking.adding import add_plumes

        data = add_plumes(data, backgrounds, smoky, size, negatives, seed)
    try:
        return add_fused(data, backgrounds, count, cutouts, style, negatives, keyer, fire, seed)
    except NothingToFuse as cause:
        if not (optional or smoky):
            raise
        return data.with_samples(data.samples, [Finding(Kind.NO_FUSION, "synth", str(cause))])
