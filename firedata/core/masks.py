"""The pixels of one object, held as run lengths."""

from typing import TYPE_CHECKING, Any

from msgspec import Struct

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Mask(Struct, frozen=True, gc=False):
    """A bitmap that is stretched over its box, so that moving or scaling the box leaves it alone.

    `runs` are the lengths of the unset and set stretches in turn, row by row, the unset first.
    """

    width: int
    height: int
    runs: tuple[int, ...]

    @classmethod
    def of(cls, bitmap: NDArray[Any]) -> Mask:
        """From a (height, width) array, in which the object is not zero."""
        import numpy as np

        flat = bitmap.ravel() != 0
        changes = np.flatnonzero(np.diff(flat, prepend=False))
        runs = np.diff(changes, prepend=0, append=flat.size)
        return cls(bitmap.shape[1], bitmap.shape[0], tuple(runs.tolist()))

    def bitmap(self) -> NDArray[Any]:
        """A (height, width) array of booleans."""
        import numpy as np

        return np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs).reshape(self.height, -1)

    def oriented(self, transpose: bool, mirror_x: bool, mirror_y: bool) -> Mask:
        """Swap the axes, then mirror left to right, then top to bottom, as asked."""
        if not (transpose or mirror_x or mirror_y):
            return self
        bitmap = self.bitmap().T if transpose else self.bitmap()
        return Mask.of(bitmap[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1])

    def cropped(self, left: float, top: float, right: float, bottom: float) -> Mask:
        """The part between those shares of its width and height, and at least one pixel."""
        x0, y0 = (
            min(int(left * self.width + 0.5), self.width - 1),
            min(int(top * self.height + 0.5), self.height - 1),
        )
        x1, y1 = max(round(right * self.width), x0 + 1), max(round(bottom * self.height), y0 + 1)
        return Mask.of(self.bitmap()[y0:y1, x0:x1])
