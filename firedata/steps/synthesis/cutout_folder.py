"""Load a folder of cut-outs for use in one dataset."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.findings import Finding, Kind
from firedata.core.identity import BySource
from firedata.core.samples import Origin, Sample
from firedata.imaging.digests import identified
from firedata.imaging.probe import probe
from firedata.runtime.parallel import parallel_map
from firedata.runtime.settings import scratch_folder
from firedata.steps.synthesis.cutouts import Cutout, load_cutout
from firedata.steps.synthesis.outside import admit, adopt, leaking_among


def load_cutouts(data: Dataset, folder: Path, default: str) -> tuple[list[Cutout], list[Finding]]:
    """The cut-outs in a folder, less those that were keyed from a val or test scene."""
    paths = [p for p in sorted(folder.rglob("[!.]*")) if p.suffix.lower() in (".png", ".webp")]
    if not paths:
        raise FiredataError(f"{folder} holds no PNG cut-out. `firedata key` makes them.")
    cutouts = parallel_map(partial(load_cutout, folder, data.classes, default), paths, "Loading")
    real = identified(data).real()
    own = BySource((sample.root, sample) for sample in real)
    by_name = {sample.name: sample for sample in real}
    origins: dict[str, Origin | None] = {}
    pictures: dict[bytes, list[Cutout]] = {}
    for cutout in cutouts:
        if own.get(next(cutout.origin.leaves())):
            origins[cutout.path] = cutout.origin
        elif cutout.source_jpeg:
            pictures.setdefault(cutout.source_jpeg, []).append(cutout)
        elif not cutout.origin.parents and (
            named := by_name.get(Path(cutout.path).stem.rpartition("_")[0])
        ):
            # An image editor drops the record, and leaves the name that `key` gave.
            origins[cutout.path] = Origin("alike", parents=(cutout.origin, named.origin))
        else:
            origins[cutout.path] = adopt(cutout.origin)
    scratch, sources = scratch_folder(), []
    for number, (jpeg, (first, *_)) in enumerate(pictures.items()):
        (scratch / str(number)).write_bytes(jpeg)
        source = next(first.origin.leaves())
        sources.append(Sample(first.path, probe(str(scratch / str(number))), (), source))
    for found, admitted in zip(pictures.values(), admit(data, sources, real), strict=True):
        origins |= {c.path: admitted and replace(c.origin, parents=(admitted,)) for c in found}
    usable = [c._replace(origin=o, source_jpeg=b"") for c in cutouts if (o := origins[c.path])]
    leaking = leaking_among(data, [cutout.origin for cutout in usable])
    stock = [cutout for number, cutout in enumerate(usable) if number not in leaking]
    kept = {cutout.path for cutout in stock}
    findings = [
        Finding(Kind.POOR_CUTOUT, c.path, f"not from train: {next(c.origin.leaves()).file}")
        for c in cutouts
        if c.path not in kept
    ]
    if not stock:
        raise FiredataError(f"Every cut-out in {folder} comes from val or test. Key the train set.")
    return stock, findings
