"""Files of lines that end in the checksum of all before it."""

import hashlib
from collections.abc import Iterable, Iterator

from firedata.core.errors import FiredataError

_LINE = b'{"sha256":"%s"}\n'
_LINE_LENGTH = len(_LINE % bytes(64))


class Damaged(FiredataError):
    """A file of the store no longer holds what was written."""


def with_checksum(pieces: Iterable[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
        yield piece
    yield _LINE % digest.hexdigest().encode()


def checked(content: bytes) -> memoryview:
    """What comes before the checksum. Raises `Damaged` if that does not match."""
    body = memoryview(content)[:-_LINE_LENGTH]
    if content[len(body) :] != _LINE % hashlib.sha256(body).hexdigest().encode():
        raise Damaged("its checksum does not match")
    return body
