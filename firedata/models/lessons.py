"""What the quick detector is asked to learn and predict. Importing this loads no PyTorch."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from firedata.core.errors import FiredataError
from firedata.core.samples import Sample

if TYPE_CHECKING:
    from firedata.models.detector import Detector

DEFAULT_BACKBONE = "facebook/dinov2-small"


class Lesson(NamedTuple):
    """What one head is trained on, and what it then predicts."""

    train: Sequence[tuple[Sample, int]]  # Each with how many views: the plain one, then jittered.
    predict: Sequence[Sample]
    steps: int
    seed: int


def steps_for(images: int) -> int:
    """How many steps a head needs to learn from so many images."""
    return round(30 * math.sqrt(images))


@contextmanager
def quick_detector(backbone: str, classes: tuple[str, ...]) -> Iterator[Detector]:
    """A detector of `classes` on `backbone`, which is a folder or a name at Hugging Face."""
    if not all(map(find_spec, ("torch", "transformers"))):
        raise FiredataError('This needs PyTorch. Run `uv pip install ".[models]"` in the checkout.')
    from firedata.models.backbone import Features
    from firedata.models.detector import Detector

    with closing(Features(backbone)) as features:
        yield Detector(features, classes)
