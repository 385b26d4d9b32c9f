"""The kinds of image and box that fire detection tells apart."""

import re
from functools import lru_cache

from firedata.core.boxes import Box
from firedata.core.names import fold
from firedata.core.samples import Sample

MIXES = ("fire", "smoke", "both", "neither")
SIZES = ("tiny", "small", "medium", "large")

_FIRE = re.compile(r"(wild|forest|open|bush)?[ _-]?(fire|flame)s?|火|火焰|明火|fuego|fogo|feuer?")
_SMOKE = re.compile(r"((wild)?fire|white|black)?[ _-]?smokes?|烟|烟雾|humo|fumaça|fumée|rauch")


@lru_cache
def is_fire(label: str) -> bool:
    return bool(_FIRE.fullmatch(fold(label)))


@lru_cache
def is_smoke(label: str) -> bool:
    return bool(_SMOKE.fullmatch(fold(label)))


def mix(sample: Sample) -> str:
    """Which of `MIXES` an image is."""
    labels = {box.label for box in sample.boxes}
    fire, smoke = any(map(is_fire, labels)), any(map(is_smoke, labels))
    return "both" if fire and smoke else "fire" if fire else "smoke" if smoke else "neither"


def size_class(box: Box, sample: Sample, size: int = 640) -> str:
    """Which of `SIZES` a box is, by COCO's limits, once the image's long side is `size`."""
    side = (box.width * box.height) ** 0.5 * size / max(sample.image.width, sample.image.height)
    return "tiny" if side < 8 else "small" if side < 32 else "medium" if side < 96 else "large"
