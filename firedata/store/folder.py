"""The folder of a store: its layout, its locks, and finding a version in it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from firedata.core.dataset import Dataset
from firedata.core.errors import FiredataError, unknown
from firedata.core.names import DEFAULT_STORE
from firedata.formats.records import FORMAT, check_format
from firedata.runtime.outputs import StrPath, job_folder, write_file
from firedata.store import manifest
from firedata.store.checksums import Damaged, checked
from firedata.store.manifest import Version

_MARKER = "store.json"


class _Marker(msgspec.Struct):
    format: int


class Store:
    def __init__(self, root: StrPath = DEFAULT_STORE) -> None:
        """Nothing is created until a job starts. A store of a newer format is refused."""
        self.root = Path(root).resolve()
        self._objects = os.path.join(self.root, "objects", "")
        marker = self.root / _MARKER
        if marker.is_file():
            try:
                found = msgspec.json.decode(marker.read_bytes(), type=_Marker).format
            except msgspec.DecodeError as error:
                raise Damaged(f"{marker} is damaged ({error}). Restore it from a backup.") from None
            check_format(found, f"The store {root}")
        # The marker is looked for again, as another run may have made it this instant.
        elif (self.root.is_file() or any(self.root.glob("[!.]*"))) and not marker.is_file():
            raise FiredataError(f"{root} is not a firedata store. Name a new or empty folder.")

    def require(self) -> Store:
        if not self.root.is_dir():
            raise FiredataError(f"There is no store at {self.root}. Name one with --store.")
        return self

    def object_path(self, digest: str) -> str:
        return f"{self._objects}{digest[:2]}{os.sep}{digest}"

    def manifest_path(self, version_id: str) -> Path:
        return self.root / "versions" / f"{version_id}.jsonl"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held by gc throughout, and by a job as it starts, so that gc sees every job."""
        from filelock import FileLock

        with FileLock(self.root / ".lock"):
            yield

    @contextmanager
    def job(self) -> Iterator[Path]:
        """A scratch folder in the store. While it lives, gc removes nothing."""
        self.root.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            with self.locked():
                folder = stack.enter_context(job_folder(self.root))
                if not (self.root / _MARKER).is_file():
                    self.mark()
            yield folder

    def mark(self) -> None:
        """Say that the store may hold versions of this format, so that older releases refuse it."""
        write_file(self.root / _MARKER, msgspec.json.encode(_Marker(FORMAT)) + b"\n")

    def put_file(self, path: Path, pieces: Iterable[bytes], job: Path) -> None:
        """Write a file of the store in one step, by way of a job's folder."""
        staging = job / "file"
        with staging.open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        staging.replace(path)

    def ids(self) -> list[str]:
        return sorted(path.stem for path in self.root.glob("versions/*.jsonl"))

    def header(self, version_id: str) -> Version:
        with self._naming(version_id), self.manifest_path(version_id).open("rb") as file:
            return manifest.decode_header(file.readline())

    def check(self, version_id: str) -> None:
        with self._naming(version_id):
            checked(self.manifest_path(version_id).read_bytes())

    def load(self, version_id: str) -> Dataset:
        with self._naming(version_id):
            data = manifest.decode(self.manifest_path(version_id).read_bytes(), self.object_path)
        return replace(data, inputs=(str(self.root),))

    @contextmanager
    def _naming(self, version_id: str) -> Iterator[None]:
        try:
            yield
        except Damaged as error:
            raise Damaged(f"{self.manifest_path(version_id)} is damaged: {error}.") from None

    def versions(self) -> list[Version]:
        """The newest first."""
        return sorted(map(self.header, self.ids()), key=lambda v: v.created, reverse=True)

    def tags(self) -> dict[str, str]:
        paths = sorted(self.root.glob("tags/[!.]*"))
        return {path.name: path.read_text("ascii", "replace").strip() for path in paths}

    def find(self, reference: str) -> str | None:
        """The id meant by a tag, by `latest`, or by four or more of an id's first characters."""
        if reference == "latest":
            return next((version.id for version in self.versions()), None)
        reference = self.tags().get(reference, reference)
        if not re.fullmatch("[0-9a-f]{4,}", reference):
            return None
        found = [version_id for version_id in self.ids() if version_id.startswith(reference)]
        if len(found) > 1:
            raise FiredataError(f"{reference} could be any of {', '.join(found)}. Give more of it.")
        return found[0] if found else None

    def resolve(self, reference: str) -> str:
        if version_id := self.require().find(reference):
            return version_id
        known = [*self.tags(), *(version.id for version in self.versions()[:10])]
        raise FiredataError(f"{self.root}: {unknown('version', reference, known)}")
