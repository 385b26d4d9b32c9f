"""Look things up by the source file that they show."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from firedata.core.names import fold
from firedata.core.paths import name_of
from firedata.core.samples import Origin


class BySource[T]:
    """Values filed under source files, which are the leaves of origins.

    Two leaves are one file if their digests are equal. Format 1 recorded none, so where either
    lacks it, their paths and byte counts decide, or failing that their names and byte counts.
    """

    def __init__(self, entries: Iterable[tuple[Origin, T]]) -> None:
        self._entries = list(entries)
        self._by_digest: dict[str, list[T]] = defaultdict(list)
        for leaf, value in self._entries:
            self._by_digest[leaf.digest].append(value)
        self._by_name: dict[Hashable, list[tuple[Origin, T]]] | None = None

    def get(self, leaf: Origin) -> list[T]:
        if leaf.digest and (found := self._by_digest.get(leaf.digest)):
            return found
        if leaf.digest and "" not in self._by_digest:
            return []
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for entry in self._entries:
                self._by_name[_name_and_length(entry[0])].append(entry)
        alike = self._by_name.get(_name_and_length(leaf), [])
        alike = [(other, value) for other, value in alike if not (leaf.digest and other.digest)]
        same = [v for other, v in alike if (other.source, other.file) == (leaf.source, leaf.file)]
        return same or [value for _, value in alike]


def _name_and_length(leaf: Origin) -> tuple[str, int]:
    return fold(name_of(leaf.file)), leaf.nbytes
