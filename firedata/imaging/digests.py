"""Content digests of image files."""

import hashlib
from pathlib import Path

from firedata.core.samples import ImageFile


def digest_of(image: ImageFile) -> str:
    return image.digest or hashlib.sha256(Path(image.path).read_bytes()).hexdigest()
