"""Single files that can tell whether firedata wrote them and nobody has changed them since.

A seal is a checksum of the rest of the file, in a place that the file's readers pass over.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from xxhash import xxh3_64_hexdigest

FileKind = Literal["html", "json", "png", "yaml"]

_MOST_BYTES = 64 << 20


def _png_text(checksum: bytes) -> bytes:
    chunk = b"tEXtfiredata-seal\0" + checksum
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)


# For each kind, the bytes that close such a file, and the seal that goes just before them.
_KINDS: dict[FileKind, tuple[bytes, Callable[[bytes], bytes]]] = {
    "html": (b"</html>", lambda checksum: b"<!-- firedata-seal %s -->\n" % checksum),
    "json": (b"}\n", lambda checksum: b',"firedata-seal":"%s"' % checksum),
    "png": (b"\0\0\0\0IEND\xaeB`\x82", _png_text),
    "yaml": (b"", lambda checksum: b"# firedata-seal %s\n" % checksum),
}


def sealed(content: bytes, kind: FileKind) -> bytes:
    """The whole content of a file of that kind, with a seal added."""
    closing, seal = _KINDS[kind]
    return content.removesuffix(closing) + seal(xxh3_64_hexdigest(content).encode()) + closing


def is_sealed(path: Path) -> bool:
    """Whether `path` is a plain file that has a seal which still matches."""
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        return False
    content = path.read_bytes()
    return any(
        content == sealed(content[: -len(closing + seal(bytes(16)))] + closing, kind)
        for kind, (closing, seal) in _KINDS.items()
        if content.endswith(closing)
    )
