"""Decode a source once for the many outputs that use it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from firedata.core.samples import ImageFile
from firedata.imaging.pixels import Array, decode, halve


class PixelCache:
    """Read-only arrays, of which the least recently used go once they pass a memory budget."""

    def __init__(self, megabytes: int = 600) -> None:
        self._megabytes = megabytes
        self._arrays: OrderedDict[Hashable, Array] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PixelCache, (self._megabytes,)  # Another process starts with an empty one.

    def get(self, key: Hashable, make: Callable[[], Array]) -> Array:
        with self._lock:
            if key in self._arrays:
                self._arrays.move_to_end(key)
                return self._arrays[key]
        array = make()
        array.flags.writeable = False
        with self._lock:
            if key not in self._arrays:
                self._arrays[key] = array
                self._bytes += array.nbytes
            while self._bytes > self._megabytes << 20:
                self._bytes -= self._arrays.popitem(last=False)[1].nbytes
        return array

    def pixels(self, image: ImageFile, halvings: int, decoded_at: int) -> Array:
        """The image halved `halvings` times. Levels past `decoded_at` are made from that one."""
        if halvings <= decoded_at:
            return self.get((image.path, halvings), lambda: decode(image, halvings))
        return self.get(
            (image.path, halvings, decoded_at),
            lambda: halve(self.pixels(image, halvings - 1, decoded_at)),
        )
