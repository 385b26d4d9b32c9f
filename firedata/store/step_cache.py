"""The results of recipe steps, kept so that a rerun does only what changed."""

import hashlib
import io
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from firedata.core.dataset import Dataset
from firedata.core.records import json_lines
from firedata.core.samples import Sample
from firedata.runtime.libraries import library_versions
from firedata.store.checksums import Damaged, checked, with_checksum
from firedata.store.folder import Store
from firedata.store.objects import faulty


def cache_key(*parts: Any) -> str:
    """A digest of plain values, of the code that acts on them, and of its libraries."""
    plain = msgspec.json.encode((_code_digest(), library_versions(), parts), enc_hook=_by_content)
    return hashlib.sha256(plain).hexdigest()


def _by_content(value: Any) -> Any:
    """Stand in for what JSON lacks. The text of an array would leave its middle out."""
    if hasattr(value, "tobytes"):
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"{type(value).__name__} cannot be part of a cache key")


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[1]
    files = sorted(p for p in package.rglob("*") if p.suffix in (".py", ".json", ".html", ".js"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


class StepCache:
    def __init__(self, store: Store, job: Path) -> None:
        self._store, self._job = store, job

    def get_bytes(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError, Damaged):
            return bytes(checked((self._store.root / "cache" / key).read_bytes()))
        return None

    def put_bytes(self, key: str, pieces: Iterable[bytes]) -> None:
        self._store.put_file(self._store.root / "cache" / key, with_checksum(pieces), self._job)

    def get(self, key: str) -> Dataset | None:
        """A step's result, if the images that it left in the store are all still sound."""
        if (content := self.get_bytes(key)) is None:
            return None
        lines = io.BytesIO(content)
        data = msgspec.json.decode(next(lines), type=Dataset)
        data = data.with_samples(map(msgspec.json.Decoder(Sample).decode, lines))
        images = (sample.image for sample in data.samples)
        stored = {i.path for i in images if i.path == self._store.object_path(i.digest)}
        return None if faulty(sorted(stored)) else data

    def put(self, key: str, data: Dataset) -> None:
        self.put_bytes(key, json_lines(chain([data.with_samples(())], data.samples)))
