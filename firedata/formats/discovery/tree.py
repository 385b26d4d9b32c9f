"""The files of one source, listed once. Paths are relative and use forward slashes."""

import os
import shutil
from functools import cached_property
from pathlib import Path

from firedata.core.errors import BadFile, FiredataError
from firedata.core.names import fold
from firedata.core.paths import ancestors, folder_of, printable
from firedata.formats.annotation import MAX_LABEL_BYTES, decode_text
from firedata.runtime.settings import scratch_folder

MAX_DEPTH = 40
MAX_FILES = 5_000_000
MAX_UNZIPPED_RATIO = 200  # Applies past the first 256 MB; photos barely compress at all.

_CLUTTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "__pycache__", "@eadir"})


class Tree:
    """The files under `root`, less hidden ones and desktop clutter. `shown` names it to users."""

    def __init__(self, root: Path, shown: str, encoding: str | None = None, only: str = "") -> None:
        self.root, self.shown, self.encoding = root, shown, encoding
        self._prefix = os.path.join(root, "")
        self.files = [only] if only else []
        self.linked: dict[str, str] = {}  # By each folder that a link leads into: one such target.
        if not only:
            self._walk("", (os.path.realpath(root),))
        self.files.sort()

    def _walk(self, folder: str, above: tuple[str, ...]) -> None:
        if len(above) > MAX_DEPTH:
            raise FiredataError(f"{self.show(folder)} is nested over {MAX_DEPTH} folders deep.")
        with os.scandir(self.path(folder)) as scan:
            entries = [e for e in scan if e.name[0] != "." and e.name.lower() not in _CLUTTER]
        for entry in entries:
            if entry.is_symlink() or entry.is_junction():
                target = os.path.realpath(entry)
                self.linked.setdefault(
                    target if entry.is_dir() else os.path.dirname(target), target
                )
            if not entry.is_dir():
                if entry.is_file() or not os.path.exists(entry):  # A dead link gets reported.
                    self.files.append(folder + entry.name)
            elif not any(Path(seen).is_relative_to(os.path.realpath(entry)) for seen in above):
                self._walk(f"{folder}{entry.name}/", (*above, os.path.realpath(entry)))
        if len(self.files) > MAX_FILES:
            raise FiredataError(f"{self.shown} holds over {MAX_FILES:,} files.")

    def path(self, file: str) -> str:
        return self._prefix + file

    def show(self, file: str) -> str:
        return printable(os.path.join(self.shown, file))

    def read_bytes(self, file: str, limit: int = MAX_LABEL_BYTES) -> bytes:
        with open(self.path(file), "rb", buffering=0) as stream:
            if (size := os.fstat(stream.fileno()).st_size) > limit:
                raise BadFile(f"the file has {size:,} bytes; the limit is {limit:,}")
            return stream.readall()

    def read_text(self, file: str) -> str:
        """The text of a file that the whole dataset depends on, such as its class list."""
        try:
            return decode_text(self.read_bytes(file), self.encoding)
        except BadFile as error:
            raise FiredataError(f"{self.show(file)}: {error}") from None

    @cached_property
    def _by_folded_path(self) -> dict[str, str]:
        folders = {folder for file in self.files for folder in ancestors(folder_of(file))}
        return {fold(path): path for path in (*folders, *self.files)}

    def locate(self, written: str, base: str) -> str | None:
        """The file or folder meant by a path that may have been written on another machine.

        Takes the longest tail of the path that exists under the folder `base` or one above it.
        """
        parts = [part for part in written.replace("\\", "/").split("/") if part not in ("", ".")]
        for start in range(len(parts) or 1):
            for folder in ancestors(base):
                path = fold("/".join([folder, *parts[start:]]).strip("/"))
                if path in self._by_folded_path:
                    return self._by_folded_path[path]
        return None


def unzip(archive: Path, encoding: str | None) -> Path:
    """Unpack a zip into a scratch folder."""
    import zipfile
    import zlib

    root = scratch_folder()
    try:
        with zipfile.ZipFile(archive, metadata_encoding=encoding or "utf-8") as file:
            entries = file.infolist()
            size = sum(entry.file_size for entry in entries)
            limit = max(archive.stat().st_size * MAX_UNZIPPED_RATIO, 256 << 20)
            if size > min(limit, shutil.disk_usage(root).free) or len(entries) > MAX_FILES:
                raise FiredataError(
                    f"{archive} unpacks to {size:,} bytes in {len(entries):,} files, which is "
                    "over the limit or the free disk space. Unpack it yourself if you trust it."
                )
            seen = set()
            for entry in entries:
                entry.filename = name = entry.filename.replace("\\", "/")
                if name.startswith("/") or ".." in name.split("/"):
                    raise FiredataError(f"{archive}: {name!r} points outside the archive.")
                if name in seen and not entry.is_dir():
                    raise FiredataError(f"{archive} holds two files named {name!r}.")
                seen.add(name)
            file.extractall(root, entries)
    except UnicodeDecodeError:
        raise FiredataError(
            f"{archive}: its file names are not UTF-8; name their code page, as in --encoding gbk."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise FiredataError(f"{archive} cannot be unpacked: {error}") from None
    return root
