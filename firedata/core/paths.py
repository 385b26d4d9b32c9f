"""Parts of relative paths that are written with forward slashes, as plain strings for speed."""

import os
from functools import lru_cache


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def name_of(file: str) -> str:
    return file.rpartition("/")[2]


def stem_of(file: str) -> str:
    name = file.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def suffix_of(file: str) -> str:
    dot = file.rfind(".")
    return file[dot:].lower() if dot > file.rfind("/") else ""


@lru_cache(maxsize=4096)
def ancestors(folder: str) -> tuple[str, ...]:
    """The folder, then each one above it, ending with the root: the empty string."""
    return (folder, *ancestors(folder_of(folder))) if folder else ("",)


def tails(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    found = [path]
    while "/" in path:
        found.append(path := path.partition("/")[2])
    return found


def is_within(file: str, folder: str) -> bool:
    return not folder or file == folder or file.startswith(folder + "/")


def printable(path: str) -> str:
    """A path with the bytes that are not UTF-8 replaced."""
    return path if path.isascii() else os.fsencode(path).decode(errors="replace")
