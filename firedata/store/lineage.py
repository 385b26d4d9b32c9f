"""Trace an image back to its source files, and a dataset back to its version."""

from pathlib import Path
from typing import NamedTuple

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.names import DEFAULT_STORE, SIDECAR
from firedata.core.samples import Origin
from firedata.formats import sidecar
from firedata.runtime.outputs import StrPath
from firedata.store.folder import Store
from firedata.store.manifest import Version, content_id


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
                    return Lineage(path.stem, header.version, records[path.stem].origin)
    opened = Store(store).require()
    for version_id in [opened.resolve(version)] if version else [v.id for v in opened.versions()]:
        samples = {sample.name: sample for sample in opened.load(version_id).samples}
        if sample := samples.get(path.name) or samples.get(path.stem):
            return Lineage(sample.name, version_id, sample.origin)
    raise FiredataError(f"No image is called {path.name} in {version or 'any version'} of {store}.")


def version_of(data: Dataset, store: StrPath = DEFAULT_STORE) -> Version | None:
    """The version that a dataset was read from, or was written from and has the counts of."""
    opened, version_id = Store(store), None
    if all(sample.image.digest for sample in data.samples):
        version_id = content_id(data)
    elif data.inputs and (file := Path(data.inputs[0], SIDECAR)).is_file():
        version_id = sidecar.load(file)[0].version
    if version_id not in opened.ids():
        return None
    version = opened.header(version_id)
    return version if version.splits == data.counts() else None
