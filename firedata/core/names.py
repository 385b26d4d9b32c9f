"""Names of images, classes and folders."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

DEFAULT_DECISIONS = "rejects.json"
DEFAULT_STORE = ".firedata"
SIDECAR = "firedata.jsonl"
VIDEO_SUFFIXES = (
    *("mp4", "m4v", "mov", "3gp", "3g2", "avi", "mkv", "webm", "ogv", "mpg", "mpeg", "vob"),
    *("wmv", "asf", "flv", "mts", "m2ts", "ts", "mxf", "dav", "h264", "h265", "hevc", "mjpeg"),
)


def fold(name: str) -> str:
    """The form in which two names that differ by case, padding or Unicode form are equal."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def unique_names(wanted: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """Number the names that repeat or are taken, so that all differ even where case is ignored."""
    used = set(map(fold, taken))
    # A name that is its own key is held once.
    keys = [name if name == (key := fold(name)) else key for name in wanted]
    reserved = used.union(keys)
    if len(reserved) == len(used) + len(keys):
        return list(wanted)
    last_number: dict[str, int] = {}
    names = []
    for name, key in zip(wanted, keys, strict=True):
        if key in used:
            number = last_number.get(key, 1) + 1
            while f"{key}_{number}" in reserved:
                number += 1
            last_number[key] = number
            name, key = f"{name}_{number}", f"{key}_{number}"
            reserved.add(key)
        used.add(key)
        names.append(name)
    return names


def listed(values: str | Iterable[str] | None) -> list[str]:
    """Names given as `a,b`, as a list, or as a list of such strings."""
    texts = [values] if isinstance(values, str) else values or []
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def counted(count: int, phrase: str) -> str:
    """A number and a phrase, in which `{s}` is a plural ending and `{y|ies}` gives both forms."""
    form = r"\1" if count == 1 else r"\2"
    return f"{count:,} " + re.sub(r"\{(?:([^|}]*)\|)?([^}]*)\}", form, phrase)
