"""Encode long runs of records without holding them all."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import msgspec

T = TypeVar("T")


def batches(items: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def json_lines(records: Iterable[object]) -> Iterator[bytes]:
    """The pieces of a file that has one line for each record."""
    return map(msgspec.json.Encoder().encode_lines, batches(records))
