"""Content digests of image files."""

import hashlib
from pathlib import Path

from firedata.core.samples import ImageFile


def digest_of(image: ImageFile) -> str:
    return image.digest or file_digest(image.path)


def file_digest(path: str | Path) -> str:
    """The SHA-256 of a file, in hex."""
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
