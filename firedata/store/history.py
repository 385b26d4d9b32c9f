"""Record, name, list and open versions."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import BadOption, FiredataError
from firedata.core.names import DEFAULT_STORE
from firedata.imaging.probe import probe
from firedata.runtime.libraries import library_versions
from firedata.runtime.outputs import StrPath, is_inside
from firedata.store import manifest
from firedata.store.checksums import Damaged
from firedata.store.folder import Store
from firedata.store.manifest import Version
from firedata.store.objects import faulty, put_images, with_digests


def check_apart(store: Store, inputs: tuple[str, ...]) -> None:
    """A store may lie in a source folder only under a hidden name, which readers pass over."""
    for source in inputs:
        if is_inside(store.root, source) and not store.root.name.startswith("."):
            raise FiredataError(
                f"The store {store.root} lies inside the input {source}. Move it out."
            )


def record(data: Dataset, store: Store, job: Path, name: str | None, **making: Any) -> Version:
    """Store the images first and the manifest last, so that a version is whole once it exists."""
    data = with_digests(data, store, job)
    put_images((sample.image for sample in data.samples), store, job)
    version_id = id_in(store, data)
    try:
        store.check(version_id)
        version = store.header(version_id)
    except FileNotFoundError, Damaged:
        version = _describe(version_id, data, making)
        store.mark()
        store.put_file(store.manifest_path(version_id), manifest.encode(version, data), job)
    if name is not None:
        tag(version_id, name, store.root)
    return version


def id_in(store: Store, data: Dataset) -> str:
    """The id of a dataset with digests: that of a format 1 version that holds the same, if any."""
    version_id = manifest.content_id(data)
    if store.ids() and not store.manifest_path(version_id).is_file():
        with suppress(FileNotFoundError, Damaged):
            older = manifest.content_id(data, 1)
            if manifest.content_id(store.load(older)) == version_id:
                return older
    return version_id


def _describe(version_id: str, data: Dataset, making: dict[str, Any]) -> Version:
    return Version(
        id=version_id,
        created=datetime.now(UTC).isoformat(timespec="microseconds"),
        images=len(data),
        classes=data.classes,
        splits=data.counts(),
        anchors=manifest.stored_anchors(data),
        inputs=tuple(path.encode(errors="replace").decode() for path in data.inputs),
        libraries=library_versions(),
        **making,
    )


def checkout(version: str, store: StrPath = DEFAULT_STORE) -> Dataset:
    """The dataset of a version, given by id, tag or `latest`. Every image is checked first."""
    opened = Store(store)
    data = opened.load(version_id := opened.resolve(version))
    if faults := faulty(sorted({sample.image.path for sample in data.samples})):
        names = [s.name for s in data.samples if s.image.path in faults]
        raise Damaged(
            f"Version {version} has {len(names)} damaged or missing images, such as {names[0]}. "
            "`firedata verify` lists them."
        )
    if (
        opened.header(version_id).format == 1
    ):  # It does not say which images are deeper than 8 bits.
        data = data.with_samples(
            s
            if s.image.format == "jpeg"
            else replace(s, image=replace(s.image, deep=probe(s.image.path).deep))
            for s in data.samples
        )
    return data


def log(store: StrPath = DEFAULT_STORE) -> list[Version]:
    """The versions in a store, the newest first."""
    return Store(store).versions()


def tags(store: StrPath = DEFAULT_STORE) -> dict[str, str]:
    """The id that each tag names."""
    return Store(store).tags()


def check_tag(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name) or re.fullmatch("latest|[0-9a-f]{4,}", name):
        raise BadOption(
            f"{name!r} cannot be a tag. Use letters, digits and _.+- in a name that is neither "
            "`latest` nor like an id."
        )


def tag(version: str, name: str, store: StrPath = DEFAULT_STORE, *, move: bool = False) -> str:
    """Give a version a name, and return its id. A tag in use changes only with `move`."""
    check_tag(name)
    opened = Store(store).require()
    with opened.job() as job, opened.locked():
        version_id = opened.resolve(version)
        taken = {old.casefold(): target for old, target in opened.tags().items()}.get(
            name.casefold()
        )
        if taken not in (None, version_id) and not move:
            raise FiredataError(
                f"The tag {name} names {taken}. `firedata tag {version_id} {name} --move` moves it."
            )
        opened.put_file(opened.root / "tags" / name, [f"{version_id}\n".encode()], job)
    return version_id
