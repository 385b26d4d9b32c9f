"""A place that holds shared versions, reached through fsspec.

Images travel in packs, since a request for each would take most of the time. A pack counts once
its index is there, and a version once its manifest is. No file is ever changed.
"""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated
from urllib.parse import unquote

import msgspec

from firedata.core.errors import FiredataError
from firedata.formats.records import FORMAT, check_format
from firedata.store.checksums import Damaged

Digest = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
Index = list[
    tuple[Digest, Annotated[int, msgspec.Meta(ge=0)]]
]  # Each image of a pack, and its length.

_MARKER = "remote.json"
_SECRETS = re.compile(r"(?<=://)[^/]*@|(?<=\?).*")


class _Marker(msgspec.Struct):
    format: int


class Remote:
    def __init__(self, url: str) -> None:
        """Use it inside `Remote.at`, which turns a library's errors into messages."""
        from fsspec.core import url_to_fs

        self.shown = _SECRETS.sub("", url)
        self._fs, root = url_to_fs(url, skip_instance_cache=True, use_listings_cache=False)
        self._root = root.rstrip("/")
        self.known = self._fs.exists(f"{self._root}/{_MARKER}")
        if self.known:
            check_format(self.decode(_MARKER, _Marker).format, self.shown)

    @classmethod
    @contextmanager
    def at(cls, url: str) -> Iterator[Remote]:
        try:
            yield cls(url)
        except FiredataError:
            raise
        except Exception as error:  # Each protocol's library has errors of its own.
            cause = f"{type(error).__name__}: {error}"
            for secret in (
                part for found in _SECRETS.findall(url) for part in re.split("[:@&=]", found)
            ):
                cause = (
                    cause.replace(secret, "***").replace(unquote(secret), "***")
                    if len(secret) > 2
                    else cause
                )
            raise FiredataError(f"{_SECRETS.sub('', url)}: {cause}") from None

    def claim(self) -> None:
        """Make the place a remote, if it is new or empty."""
        if not self.known and set(self.names("")) - {_MARKER, "packs", "versions", "tags"}:
            raise FiredataError(f"{self.shown} holds other files. Name a new or empty place.")
        for folder in ("packs", "versions", "tags") if not self._fs.async_impl else ():
            self._fs.makedirs(f"{self._root}/{folder}", exist_ok=True)
        if not self.known:
            self.put(_MARKER, msgspec.json.encode(_Marker(FORMAT)))

    def names(self, folder: str) -> list[str]:
        """What a folder holds, less the hidden files that are still being written."""
        with suppress(FileNotFoundError):
            paths = self._fs.ls(f"{self._root}/{folder}".rstrip("/"), detail=False)
            names = (path.rstrip("/").rpartition("/")[2] for path in paths)
            return sorted(name for name in names if not name.startswith("."))
        return []

    def get(self, name: str, start: int | None = None, end: int | None = None) -> bytes:
        content: bytes = self._fs.cat_file(f"{self._root}/{name}", start=start, end=end)
        return content

    def decode[T](self, name: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.get(name), type=kind)
        except msgspec.DecodeError as error:
            raise Damaged(f"{self.shown}/{name} is damaged: {error}.") from None

    def put(self, name: str, content: bytes) -> None:
        """Write a file that shows only once it is whole. An object store does that by itself."""
        path = f"{self._root}/{name}"
        staging = (
            path if self._fs.async_impl else f"{path.rpartition('/')[0]}/.{secrets.token_hex(8)}"
        )
        self._fs.pipe_file(staging, content)
        if staging != path:
            self._fs.mv(staging, path)

    def put_pack(self, images: Sequence[tuple[str, bytes]]) -> None:
        """From each image's digest and content."""
        name = f"packs/{secrets.token_hex(12)}"
        self.put(f"{name}.pack", b"".join(content for _, content in images))
        self.put(f"{name}.json", msgspec.json.encode([(d, len(content)) for d, content in images]))

    def packs(self) -> list[str]:
        return [f"packs/{name[:-5]}" for name in self.names("packs") if name.endswith(".json")]

    def index(self, pack: str) -> Index:
        return self.decode(f"{pack}.json", Index)

    def tags(self) -> dict[str, str]:
        """The id that each tag names."""
        found: dict[str, str] = {}
        for name in self.names("tags"):
            if target := self.get(f"tags/{name}").decode("ascii", "replace").strip():
                found[name] = target
        return found

    def put_tag(self, name: str, version_id: str) -> str:
        """Make a tag unless it is there. Returns the id that it then names."""
        path, content = f"{self._root}/tags/{name}", f"{version_id}\n".encode()
        try:
            self._fs.pipe_file(path, content, mode="create")
        except OSError:  # Servers differ in how they say that it exists.
            if not self._fs.exists(path):
                raise
            time.sleep(1)  # Whoever made it has then written it, or was killed first.
            if not self.get(f"tags/{name}"):
                self._fs.pipe_file(path, content)
        return self.get(f"tags/{name}").decode("ascii", "replace").strip()
