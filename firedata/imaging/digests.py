"""The SHA-256 of an image file, which is its identity. It is computed late, and once."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.samples import ImageFile, Origin, Sample
from firedata.runtime.parallel import parallel_map


def digest_of(image: ImageFile) -> str:
    return image.digest or file_digest(image.path)


def digests_of(images: Sequence[ImageFile]) -> list[str]:
    return parallel_map(digest_of, images, "Hashing", bound="python")


def file_digest(path: str | Path) -> str:
    """The SHA-256 of a file, in hex."""
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def with_digest(sample: Sample, digest: str = "") -> Sample:
    """The sample with its image's digest, which also goes in its origin if that is the file."""
    digest, origin = digest or digest_of(sample.image), sample.origin
    if not origin.parents and not origin.digest:
        origin = replace(origin, digest=digest)
    return replace(sample, image=replace(sample.image, digest=digest), origin=origin)


def identified(data: Dataset, among: Iterable[Sample] | None = None) -> Dataset:
    """The dataset with a digest in the origin of each source file, or of those `among` its samples.

    Call it before making anything from them.
    """
    samples = data.samples if among is None else among
    if not (missing := [s for s in samples if not (s.origin.parents or s.origin.digest)]):
        return data
    digests = digests_of([sample.image for sample in missing])
    found = dict(zip(map(id, missing), digests, strict=True))
    return data.with_samples(
        with_digest(s, found[id(s)]) if id(s) in found else s for s in data.samples
    )


def source_origin(sample: Sample) -> Origin:
    """A sample's origin, fit to be the parent of another: a source file's has its digest."""
    return (
        sample.origin
        if sample.origin.parents or sample.origin.digest
        else with_digest(sample).origin
    )
