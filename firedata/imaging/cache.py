"""Decode a source once for the many outputs that use it."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from firedata.imaging.pixels import Array


class PixelCache:
    """Read-only arrays made from files. Past a memory budget, the least recently used file goes.

    `uses` lists each file once per output that needs it. A file is freed after its last use.
    """

    def __init__(self, megabytes: int, uses: Iterable[str] = ()) -> None:
        self._megabytes, self._uses = megabytes, Counter(uses)
        self._files: OrderedDict[str, dict[Hashable, Array]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PixelCache, (self._megabytes,)  # Another machine sees only some of the uses.

    def get(self, path: str, form: Hashable, make: Callable[[], Array]) -> Array:
        with self._lock:
            if form in self._files.get(path, ()):
                self._files.move_to_end(path)
                return self._files[path][form]
        array = make()
        array.flags.writeable = False
        with self._lock:
            if self._files.setdefault(path, {}).setdefault(form, array) is array:
                self._bytes += array.nbytes
            while self._bytes > self._megabytes << 20:
                self._drop(next(iter(self._files)))
        return array

    def used(self, path: str) -> None:
        with self._lock:
            self._uses[path] -= 1
            if not self._uses[path]:
                self._drop(path)

    def _drop(self, path: str) -> None:
        self._bytes -= sum(array.nbytes for array in self._files.pop(path, {}).values())
