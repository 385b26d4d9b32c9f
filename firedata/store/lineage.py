"""Trace an image back to its source files, and a dataset back to its version."""

from pathlib import Path
from typing import NamedTuple

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.names import DEFAULT_STORE, SIDECAR
from firedata.core.samples import Origin
from firedata.formats import sidecar
from firedata.formats.discovery.second_copies import same_boxes
from firedata.runtime.outputs import StrPath
from firedata.store.folder import Store
from firedata.store.history import id_in
from firedata.store.manifest import Version


class Lineage(NamedTuple):
    image: str
    version: str | None
    origin: Origin


def lineage(
    image: StrPath, store: StrPath = DEFAULT_STORE, *, version: str | None = None
) -> Lineage:
    """The steps, drawn parameters and parents of an image.

    `image` is a file in an output, or a name, which is sought in `version` or else in the newest
    version that has it.
    """
    path = Path(image)
    if path.is_file() and version is None:
        for folder in path.resolve().parents:
            if (folder / SIDECAR).is_file():
                header, records = sidecar.load(folder / SIDECAR)
                if path.stem in records:
                    return Lineage(path.stem, header.version, records[path.stem].origin.origin())
    opened = Store(store).require()
    for version_id in [opened.resolve(version)] if version else [v.id for v in opened.versions()]:
        samples = {sample.name: sample for sample in opened.load(version_id).samples}
        if sample := samples.get(path.name) or samples.get(path.stem):
            return Lineage(sample.name, version_id, sample.origin)
    raise FiredataError(f"No image is called {path.name} in {version or 'any version'} of {store}.")


def version_of(data: Dataset, store: StrPath = DEFAULT_STORE) -> Version | None:
    """The version that a dataset was read or written from, if it still has its labels."""
    opened = Store(store)
    if all(sample.image.digest for sample in data.samples):
        version_id = id_in(opened, data)
        return opened.header(version_id) if version_id in opened.ids() else None
    if not (data.inputs and (file := Path(data.inputs[0], SIDECAR)).is_file()):
        return None
    header, records = sidecar.load(file)
    if header.version is None or header.version not in opened.ids() or len(records) != len(data):
        return None
    # An output's names may have been changed to suit a trainer, so its own record stands for it.
    version = opened.header(header.version)
    if header.firedata == 1:
        then = {s.name: (s.subset, s.boxes) for s in opened.load(version.id).samples}
    else:
        then = {
            n: (r.split or "train", tuple(b.box() for b in r.boxes)) for n, r in records.items()
        }
    unedited = all(
        s.name in then and then[s.name][0] == s.subset and same_boxes(s.boxes, then[s.name][1])
        for s in data.samples
    )
    return version if unedited else None
