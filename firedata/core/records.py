"""Encode long runs of records without holding them all."""

from collections.abc import Iterable, Iterator
from itertools import batched

import msgspec

BATCH = 1000


def json_lines(records: Iterable[object]) -> Iterator[bytes]:
    """The pieces of a file that has one line of JSON for each record."""
    return map(msgspec.json.Encoder().encode_lines, batched(records, BATCH, strict=False))
