"""Images held once, under their digest."""

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError
from firedata.core.samples import ImageFile
from firedata.imaging.digests import digest_of, file_digest, identified, with_digest
from firedata.runtime.parallel import parallel_map
from firedata.store.folder import Store

# Objects carry this time, so that one that was written to since is seen without being read.
_SEALED_AT = 1_000_000_000
_SETTLED_NS = 2_000_000_000  # A file changed this recently may change again within one clock tick.

_Stamp = tuple[int, int, int, int]  # Size, modified, changed, inode.


def with_digests(data: Dataset, store: Store | None = None, job: Path | None = None) -> Dataset:
    """Give every image its digest. A store remembers those of files that have not changed.

    The change time is part of that test, since no program can set it back.
    """
    missing = [sample.image for sample in data.samples if not sample.image.digest]
    if not missing:
        return identified(data)
    known: dict[str, tuple[_Stamp, str]] = {}
    folder = "\n".join(data.inputs) or os.path.dirname(missing[0].path)
    cache = store.root / "cache" / f"digests-{_short_digest(folder)}" if store and job else None
    if cache:
        with suppress(OSError, msgspec.DecodeError):
            known = msgspec.msgpack.decode(cache.read_bytes(), type=dict[str, tuple[_Stamp, str]])
    settled = time.time_ns() - _SETTLED_NS
    stamps = {image.path: _stamp(image.path) for image in missing}
    digests = {p: known[p][1] for p, stamp in stamps.items() if p in known and known[p][0] == stamp}
    changed = [image for image in missing if image.path not in digests]
    found = parallel_map(digest_of, changed, "Hashing", bound="python")
    digests.update(zip((image.path for image in changed), found, strict=True))
    if store and job and cache and changed:
        lasting = {
            path: (stamp, digests[path])
            for path, stamp in stamps.items()
            if stamp[2] < settled and path.isprintable() and not path.startswith(str(job))
        }
        if lasting:
            store.put_file(cache, [msgspec.msgpack.encode(lasting)], job)
    return data.with_samples(
        with_digest(s, s.image.digest or digests[s.image.path]) for s in data.samples
    )


def _short_digest(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _stamp(path: str) -> _Stamp:
    stat = os.stat(path)
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino


def put_images(images: Iterable[ImageFile], store: Store, job: Path) -> None:
    """See that the store holds each image. Those in the job's folder are moved, not copied."""
    unstored = {i.digest: i for i in images if not is_stored(store.object_path(i.digest), i.nbytes)}
    absent = list(unstored.values())
    make_folders(store, unstored)
    parallel_map(partial(_put, store, job), absent, "Storing", bound="python")


def keep_scratch_images(data: Dataset, store: Store, job: Path) -> Dataset:
    """Move the images that were made in this job into the store, and point the samples there."""
    data = with_digests(data, store, job)
    made = [sample.image for sample in data.samples if sample.image.path.startswith(str(job))]
    if not made:
        return data
    put_images(made, store, job)
    return data.with_samples(
        replace(
            s,
            image=replace(
                s.image, path=store.object_path(s.image.digest), alias=s.image.alias or s.name
            ),
        )
        if s.image.path.startswith(str(job))
        else s
        for s in data.samples
    )


def is_stored(path: str, nbytes: int) -> bool:
    """Whether an object is there, and has not been written to since."""
    try:
        stat = os.stat(path)
    except FileNotFoundError:
        return False
    return stat.st_size == nbytes and stat.st_mtime == _SEALED_AT


def _put(store: Store, job: Path, image: ImageFile) -> None:
    if Path(image.path).is_relative_to(job):
        _seal(store, image.path, image.digest)
        return
    content = Path(image.path).read_bytes()
    if hashlib.sha256(content).hexdigest() != image.digest:
        raise FiredataError(f"{image.path} changed while it was being stored. Run again.")
    put_content(store, job, image.digest, content)


def put_content(store: Store, job: Path, digest: str, content: bytes | memoryview) -> None:
    """Store an image whose digest has been checked."""
    with open(staging := os.path.join(job, digest), "wb", 4096) as file:
        file.write(content)
    _seal(store, staging, digest)


def _seal(store: Store, staging: str, digest: str) -> None:
    os.utime(staging, (_SEALED_AT, _SEALED_AT))
    if os.name == "posix":  # Windows cannot replace or remove a read-only file.
        os.chmod(staging, 0o444)
    os.replace(staging, store.object_path(digest))


def make_folders(store: Store, digests: Iterable[str]) -> None:
    for prefix in {digest[:2] for digest in digests}:
        (store.root / "objects" / prefix).mkdir(parents=True, exist_ok=True)


def fault_of(path: str) -> str | None:
    """What is wrong with an object, whose name is its digest."""
    try:
        digest = file_digest(path)
    except OSError as error:
        return "missing" if isinstance(error, FileNotFoundError) else str(error.strerror)
    if digest == os.path.basename(path):
        return None
    with suppress(OSError):
        os.utime(path)  # Break its seal, so that the next commit of that image replaces it.
    return "altered"


def faulty(paths: Sequence[str]) -> dict[str, str]:
    faults = parallel_map(fault_of, paths, "Verifying", bound="python")
    return {path: fault for path, fault in zip(paths, faults, strict=True) if fault}
