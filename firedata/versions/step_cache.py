"""The results of recipe steps, kept so that a rerun does only what changed."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from firedata.core.dataset import Dataset
from firedata.versions.objects import faulty
from firedata.versions.store import Store
from firedata.workers.libraries import library_versions


def cache_key(*parts: Any) -> str:
    """A digest of plain values, of the code that acts on them, and of its libraries."""
    plain = _encoder.encode((_code_digest(), library_versions(), parts))
    return hashlib.sha256(plain).hexdigest()


_encoder = msgspec.msgpack.Encoder(enc_hook=str)


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted(
        p for pattern in ("*/*.py", "*/*.json", "*/*.html") for p in package.glob(pattern)
    )
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


class StepCache:
    def __init__(self, store: Store, job: Path) -> None:
        self._store, self._job = store, job

    def get_bytes(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            stored = (self._store.root / "cache" / key).read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                return stored[32:]
        return None

    def put_bytes(self, key: str, content: bytes) -> None:
        stored = hashlib.sha256(content).digest() + content
        self._store.put_file(self._store.root / "cache" / key, stored, self._job)

    def get(self, key: str) -> Dataset | None:
        """A step's result, if the images that it left in the store are all still sound."""
        if (content := self.get_bytes(key)) is None:
            return None
        data = msgspec.msgpack.decode(content, type=Dataset)
        images = (sample.image for sample in data.samples)
        stored = {i.path for i in images if i.path == self._store.object_path(i.digest)}
        return None if faulty(sorted(stored)) else data

    def put(self, key: str, data: Dataset) -> None:
        self.put_bytes(key, _encoder.encode(data))
