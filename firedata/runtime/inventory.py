"""The list of the files that firedata put in an output folder, by which it knows the user's own.

It holds checksums of content, so a folder that was copied or unpacked is still recognised.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import msgspec
from xxhash import xxh3_64, xxh3_64_hexdigest

from firedata.runtime.parallel import parallel_map
from firedata.runtime.seals import is_sealed

INVENTORY = ".firedata-files.json"

# Made again unasked: a trainer's index of the labels, which must not outlive them, and thumbnails.
_DISPOSABLE = re.compile(
    r"(.*/)?((train|val|valid|test)\.cache(\.npy)?|\.DS_Store|Thumbs\.db)", re.DOTALL
)

checksum = xxh3_64_hexdigest


class _Inventory(msgspec.Struct):
    firedata: int
    files: dict[str, str]  # The checksum of each, by its path inside the folder.


def file_checksum(path: str) -> str:
    total = xxh3_64()
    with open(path, "rb", buffering=0) as file:
        for block in iter(partial(file.read, 1 << 20), b""):
            total.update(block)
    return total.hexdigest()


def write_inventory(folder: Path, known: Mapping[str, str]) -> None:
    """List every file in `folder`. `known` gives the checksums of those that need not be read."""
    files = [file for file, _ in _walk(str(folder)) if file in known or not _has_seal(folder, file)]
    unknown = [file for file in files if file not in known]
    checksums = {**known, **dict(zip(unknown, _checksums(folder, unknown), strict=True))}
    (folder / INVENTORY).write_bytes(encode_inventory({file: checksums[file] for file in files}))


def encode_inventory(files: Mapping[str, str]) -> bytes:
    return msgspec.json.encode(_Inventory(1, dict(files)), order="deterministic") + b"\n"


def read_inventory(folder: Path) -> dict[str, str] | None:
    """The checksum of each file as it was written, or None if the folder has no sound list."""
    try:
        return msgspec.json.decode((folder / INVENTORY).read_bytes(), type=_Inventory).files
    except OSError, msgspec.DecodeError:
        return None


def users_files(folder: Path, written: Mapping[str, str]) -> dict[str, str]:
    """The files and links in an output that are not as firedata left them: `added` or `changed`."""
    found, listed = {}, {}
    for file, entry in _walk(str(folder)):
        if not entry.is_file(follow_symlinks=False):
            found[file] = "added"
        elif file in written:
            stat = entry.stat()
            listed[file] = entry.path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        elif not (file == INVENTORY or _DISPOSABLE.fullmatch(file) or _has_seal(folder, file)):
            found[file] = "added or changed"
    unread = [file for file, stamp in listed.items() if _last_read.get(stamp) != written[file]]
    now = dict(zip(unread, _checksums(folder, unread), strict=True))
    found |= {file: "changed" for file in unread if now[file] != written[file]}
    _last_read.clear()
    _last_read.update({stamp: written[f] for f, stamp in listed.items() if f not in found})
    return dict(sorted(found.items()))


# An output is checked before the work and again after it. The second check reads only the files
# whose path, size or times are not among these.
_last_read: dict[tuple[str, int, int, int], str] = {}


def _has_seal(folder: Path, file: str) -> bool:
    """Such a file vouches for itself, so the list is the same wherever the output stands."""
    return file.endswith((".html", ".yaml")) and is_sealed(folder / file)


def _checksums(folder: Path, files: Iterable[str]) -> list[str]:
    paths = [os.path.join(folder, file) for file in files]
    return parallel_map(file_checksum, paths, "Checking files", bound="python")


def _walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All but the folders, hidden files included, and without following links."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not entry.is_junction():
                yield from _walk(entry.path, f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name, entry
